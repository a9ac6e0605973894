"""Shows versions, devices, the fixes in force and which optional parts are missing; or checks
a model folder."""

import os
import platform
import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

import fairseq_curriculum_compat as compat
from fairseq_curriculum import __version__
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.extras import install_command
from fairseq_curriculum_compat.loader import fixes_in_force

_PACKAGES = (
    "fairseq",
    "torch",
    "numpy",
    "omegaconf",
    "hydra-core",
    "sacrebleu",
    "sacremoses",
    "sentencepiece",
    "transformers",
)


def add_arguments(parser: ArgumentParser) -> None:
    meaning = "a model folder, whose files are checked against their checksums"
    parser.add_argument("model", nargs="?", type=Path, metavar="MODEL_DIR", help=meaning)


def _section(title: str, rows: Mapping[str, object]) -> None:
    print(
        title, *(f"  {name:<20}{value}" for name, value in rows.items()), "", sep="\n", flush=True
    )


def _version(package: str) -> str:
    return next((d.version for d in metadata.distributions(name=package)), "missing")


def _optional_parts() -> dict[str, str]:
    def part(extra: str, purpose: str, *modules: str) -> str:
        found = any(find_spec(module) for module in modules)
        return "present" if found else f"missing ({purpose}): {install_command(extra)}"

    return {
        "meteor": part("meteor", "the METEOR metric", "pycocoevalcap"),
        "java": "present" if shutil.which("java") else "missing (the METEOR metric): install a JRE",
        "ctranslate2": part("ctranslate2", "faster paraphrasing", "ctranslate2"),
        "pretrained": part("pretrained", "T5, BART and the metrics of meaning", "transformers"),
        "serve": part("serve", "the serve command", "fastapi"),
        "tensorboard": part("tensorboard", "--tensorboard-logdir", "tensorboardX", "tensorboard"),
    }


def _check(model: Path) -> str:
    if count := ModelFolder.open(model).verify():
        return f"{model}: all {count} files match their checksums"
    return f"{model} opens, but has no checksums, so its weights were not checked; export it again"


def run(args: Namespace) -> None:
    if args.model:
        print(_check(args.model))
        return
    versions = {"fairseq-curriculum": __version__, "Python": platform.python_version()}
    _section("Versions", versions | {package: _version(package) for package in _PACKAGES})
    _section("Optional parts", _optional_parts())
    if not find_spec("fairseq"):
        print("Without fairseq, this install can paraphrase and serve, but not train or export.")
        return
    try:
        import_module("fairseq.trainer")
        import_module("fairseq.options")
    except Exception as error:
        switched_off = os.environ.get(compat.OFF_SWITCH) == "0"
        remedy = f"unset {compat.OFF_SWITCH}" if switched_off else "reinstall as the README says"
        raise UserError(f"fairseq cannot be imported ({error!r}); {remedy}") from error
    import torch

    devices = {"cpu": f"cores: {os.cpu_count()}, threads: {torch.get_num_threads()}"}
    for index in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(index)
        devices[f"cuda:{index}"] = f"{gpu.name}, {gpu.total_memory / 2**30:.0f} GiB"
    _section("Devices", devices)
    _section("Fixes in force", fixes_in_force())
