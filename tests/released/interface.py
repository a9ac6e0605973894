"""The flags and Python names of the installed release. `python interface.py` prints them."""

import argparse
import dataclasses
import inspect
from importlib import import_module

PACKAGES = ["fairseq_curriculum", "fairseq_curriculum.decoding", "fairseq_curriculum.evaluation"]


def _flags(command, parser):
    for place, action in enumerate(a for a in parser._actions if not a.option_strings):
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _flags(f"{command} {name}", subparser)
        else:
            yield f"{command}: argument {place + 1} is {action.metavar}"
    for action in parser._actions:
        for flag in set(action.option_strings) - {"-h", "--help"}:
            yield f"{command}: {flag} defaults to {action.default!r}"
            yield from (f"{command}: {flag} takes {choice}" for choice in action.choices or ())


def own_commands():
    from fairseq_curriculum.cli.main import SUBCOMMANDS

    for name in SUBCOMMANDS:
        parser = argparse.ArgumentParser()
        import_module(f"fairseq_curriculum.cli.{name}").add_arguments(parser)
        yield from _flags(name, parser)


def fairseq_flags():
    from fairseq import criterions, models, optim, tasks

    registries = {
        "--task": (tasks.TASK_DATACLASS_REGISTRY, tasks.TASK_REGISTRY),
        "--arch": (models.MODEL_DATACLASS_REGISTRY, models.ARCH_MODEL_REGISTRY),
        "--criterion": (criterions.CRITERION_DATACLASS_REGISTRY, criterions.CRITERION_REGISTRY),
        "--optimizer": (optim.OPTIMIZER_DATACLASS_REGISTRY, optim.OPTIMIZER_REGISTRY),
    }
    for flag, (configs, classes) in registries.items():
        for name, kind in classes.items():
            if kind.__module__.startswith("fairseq_curriculum."):
                yield f"fairseq: {flag} takes {name}"
                for item in dataclasses.fields(configs[name]) if name in configs else ():
                    yield f"fairseq {flag} {name}: {item.name} defaults to {item.default!r}"


def _parameters(name, function):
    for place, item in enumerate(inspect.signature(function).parameters.values()):
        how = "by keyword" if item.kind is item.KEYWORD_ONLY else f"in place {place}"
        default = "" if item.default is item.empty else f", by default {item.default!r}"
        yield f"{name} takes {item.name} {how}{default}"


def python_names():
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            value, name = getattr(package, name), f"{package.__name__}.{name}"
            yield name
            if callable(value):
                yield from _parameters(name, value)
            if isinstance(value, dict):
                yield from (f"{name}[{key!r}] is {item!r}" for key, item in value.items())
            for member in dir(value) if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    yield f"{name}.{member}"
                    if inspect.isroutine(method := getattr(value, member)):
                        yield from _parameters(f"{name}.{member}", method)


def interface():
    return sorted({*own_commands(), *fairseq_flags(), *python_names()})


if __name__ == "__main__":
    print("\n".join(interface()))
