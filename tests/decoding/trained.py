"""Tiny trained models, and the two commands run in this process."""

import io
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest

from corpora.helpers import prepare_text
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.demo.corpus import synthetic_pairs
from support import export, skip_if_quick
from training.in_process import in_process

PAIRS = synthetic_pairs(1540, seed=3)
HELD_OUT = [source for source, _ in PAIRS[1500:]]
ENGINES = ["fairseq", *(["ctranslate2"] if find_spec("ctranslate2") else [])]
needs_ctranslate2 = pytest.mark.skipif("ctranslate2" not in ENGINES, reason="needs CTranslate2")


@dataclass
class Trained:
    prepared: Path
    checkpoint: Path


def transformer(width):
    sizes = {"layers": 1, "embed-dim": width, "ffn-embed-dim": 2 * width}
    return " ".join(
        f"--{side}-{k} {v}" for side in ("encoder", "decoder") for k, v in sizes.items()
    )


def prepare(corpus, path, out, *options):
    skip_if_quick()

    def preprocess(command, folder):
        in_process("preprocess", *command.arguments, cwd=folder)

    return prepare_text(corpus, path, out, *options, preprocess=preprocess).path


def prepare_pairs(folder, count, *options):
    path = folder / "pairs.tsv"
    path.write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS[:count]))
    sizes = ("--valid-size", 8, "--test-size", 30)
    if not {"--tokenizer", "--like"} & set(options):
        options = ("--tokenizer", "moses", *options)
    return prepare("pairs", path, folder / "prepared", *sizes, *options)


def train(prepared, folder, flags, updates=1):
    skip_if_quick()
    in_process(
        "train", prepared / "bin", "--task", "curriculum_translation", "--difficulty", "none",
        "--save-dir", folder, "--max-update", updates, "--optimizer", "adam", "--lr", 0.01,
        "--batch-size", 24, "--dropout", 0, "--num-workers", 0, "--disable-validation",
        "--save-interval", 1000, "--no-epoch-checkpoints", "--cpu", *flags.split(),
    )  # fmt: skip
    return Trained(prepared, folder / "checkpoint_last.pt")


def untrained_model(prepared, folder=None, **options):
    """A model folder, for a test that scripts what the model writes."""
    folder = folder or prepared.parent
    run = train(prepared, folder, f"--arch transformer_small {transformer(16)}")
    return export(run.checkpoint, prepared, folder / "model", **options).path


def command(*arguments, stdin=b""):
    """The exit status and stdout of `fairseq-curriculum`; errors go to pytest's stderr."""
    given = io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()))
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with mock.patch.object(sys, "stdin", given), mock.patch.object(sys, "stdout", out):
        status = main(list(map(str, arguments)))
    return status, out.buffer.getvalue().decode()
