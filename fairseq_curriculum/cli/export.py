"""Writes a self-contained model folder for `paraphrase`, from a checkpoint and its data."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.decoding.export.mode import MODE_MEANINGS
from fairseq_curriculum.decoding.folder import MODES
from fairseq_curriculum.stages.export import ExportOptions, export


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="such as checkpoint_best.pt")
    add("prepared", type=Path, metavar="PREPARED", help="the prepared folder it was trained on")
    add("out", type=Path, metavar="MODEL_DIR", help="a new folder, or a model folder to replace")
    ExportOptions.add_flags(parser)


def run(args: Namespace) -> None:
    folder = export(args.checkpoint, args.prepared, args.out, ExportOptions.among(args))
    settings, styles = folder.settings, folder.pipeline.styles
    engine = f"CTranslate2 in {settings['ctranslate2']}" if settings["ctranslate2"] else "fairseq"
    print(
        f"{args.out}: {settings['training']['arch']}, {settings['parameters']:,} parameters, "
        f"{settings['training']['updates']:,} updates; mode {settings['mode']}; runs on {engine}"
    )
    (other,) = set(MODES) - {settings["mode"]}
    print(f"in {settings['mode']} mode {MODE_MEANINGS[settings['mode']]}")
    print(f"to change that, export with --mode {other}, or give paraphrase --mode {other}")
    command = [
        "paraphrase",
        str(args.out),
        *(["--style", styles[0]] if styles and not folder.pipeline.untagged else []),
    ]
    print(f"try: fairseq-curriculum {shlex.join(command)}")
