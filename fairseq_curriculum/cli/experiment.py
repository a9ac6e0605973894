"""Runs a whole study from a recipe: prepare, train each arm for each seed, decode, score and
report. Stopped at any moment, the same command goes on where it was."""

import shlex
import sys
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairseq_curriculum.commands import parse_flags
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.experiment import run_experiment
from fairseq_curriculum.experiments.recipe.loading import SHIPPED, load_recipe
from fairseq_curriculum.experiments.run.dry_run import dry_run
from fairseq_curriculum.experiments.run.steps import STAGES
from fairseq_curriculum.experiments.run.study import Study

_COMMANDS = {"prepare": "prepare", "train": "fairseq-train", "generate": "fairseq-generate"}
_NEWER = ("patience", "competence_share", "stop_on_warning")


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _seeds(text: str) -> list[int]:
    if not all(map(str.isdecimal, _names(text))):
        raise ArgumentTypeError(f"{text!r} is not a list of numbers such as 1,2,3")
    return list(map(int, _names(text)))


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < (share := float(text)) <= 1:
            return share
    raise ArgumentTypeError(f"{text!r} is not a share above 0 and at most 1, such as 0.5")


class _PrintRecipe(Action):
    def __call__(self, parser: ArgumentParser, _: Namespace, name: Any, *__: Any) -> None:
        print(SHIPPED[name].read_text(encoding="utf-8"), end="")
        parser.exit()


def add_arguments(parser: ArgumentParser) -> None:
    add: Any = parser.add_argument
    add("recipe", metavar="RECIPE", help=f"{', '.join(SHIPPED)}, or a TOML file")
    add("input", type=Path, metavar="INPUT", help="a corpus, or a folder that prepare wrote")
    add("out", type=Path, metavar="OUT", help="the study's folder; it ends in OUT/report.html")
    add("--vectors", type=Path, metavar="FILE", help="word vectors, for TRANSEQ, EACS and GMS")
    add("--print-recipe", action=_PrintRecipe, choices=SHIPPED, help="to copy and change it")

    add = parser.add_argument_group("changes to the recipe").add_argument
    count = {"type": _positive, "metavar": "N"}
    repeated = {"action": "append", "default": []}
    meaning = "fine-tune this Hugging Face model, with the recipe's option named pretrained"
    add("--pretrained-model", metavar="NAME", help=meaning)
    add("--seeds", type=_seeds, metavar="1,2,3")
    add("--arms", type=_names, metavar="A,B", help="or all; the baseline always runs")
    add("--sizes", type=_names, metavar="50k,rest", help="training sizes")
    add("--max-update", **count, help="every run's budget, in updates")
    add("--max-epoch", **count, help="every run's budget, in epochs")
    meaning = "run each arm until N validations in a row bring no better dev score"
    add("--patience", **count, help=meaning)
    meaning = "the update from which a curriculum admits all pairs (default: from the baseline)"
    add("--competence-steps", type=_positive, metavar="T", help=meaning)
    add("--competence-share", type=_share, metavar="X", help="T as a share of max-update")
    add("--option", **repeated, metavar="NAME", help="one of the recipe's [options]")
    add("--set", **repeated, metavar="KEY=VALUE", help="train.dropout=0.3; +KEY adds a key")
    for name, command in _COMMANDS.items():
        meaning = f"for every call of {command}; write --{name}-flags='--flag value'"
        add(f"--{name}-flags", **repeated, metavar="FLAGS", help=meaning)

    add = parser.add_argument_group("running").add_argument
    add("--jobs", **count, help="steps at once (default: one for each GPU, or by the cores)")
    add("--ranks", **count, default=1, help="GPUs or processes for each run, through torchrun")
    add("--until", choices=STAGES, default=STAGES[-1], help="the last stage to run")
    add("--report-only", action="store_true", help="train and decode nothing; report what is done")
    meaning = "stop if the first baseline is far below copying, or T is the whole budget"
    add("--stop-on-warning", action="store_true", help=meaning)
    add("--dry-run", action="store_true", help="check and print the commands, and write nothing")


def run(args: Namespace) -> None:
    flags = {name: parse_flags(" ".join(getattr(args, f"{name}_flags"))) for name in _COMMANDS}
    # Programs that build their own Namespace may lack the newer options.
    patience, share, cautious = map(vars(args).get, _NEWER)
    budgets = {"max-update": args.max_update, "max-epoch": args.max_epoch, "patience": patience}
    flags["train"] |= {flag: value for flag, value in budgets.items() if value}
    values = {key: vars(args)[key] for key in ("seeds", "sizes") if vars(args)[key] is not None}
    if args.competence_steps and share:
        raise UserError("--competence-steps and --competence-share both give T; leave one out")
    if args.competence_steps or share:
        values["curriculum"] = {"steps": args.competence_steps or 0, "budget-share": share or 0}
    if patience and "max-update" not in flags["train"]:
        values["open-ended"] = True
    prepare_flags = bool(flags["prepare"])
    if args.pretrained_model:
        for command in ("prepare", "train"):
            flags[command]["pretrained-model"] = args.pretrained_model
    recipe = load_recipe(
        args.recipe,
        options=["pretrained"] * bool(args.pretrained_model) + args.option,
        assignments=args.set,
        values=values,
        flags=flags,
        arms=args.arms,
    )
    study = Study(recipe, args.input, args.out, vectors=args.vectors, ranks=args.ranks)
    if study.preparations.given and (args.sizes or prepare_flags):
        raise UserError(f"{args.input} is already prepared; leave out --sizes and --prepare-flags")
    stages = ("prepare", "report") if args.report_only else STAGES[: STAGES.index(args.until) + 1]
    if args.dry_run:
        print(*dry_run(study, stages), sep="\n")
    else:
        typed = sys.argv[1:] if sys.argv[1:2] == ["experiment"] else []
        command = shlex.join(["fairseq-curriculum", *typed]) if typed else ""
        run_experiment(
            study, jobs=args.jobs, stages=stages, command=command, cautious=bool(cautious)
        )
