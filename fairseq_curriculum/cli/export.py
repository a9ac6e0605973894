"""Writes a self-contained model folder for `paraphrase`, from a checkpoint and its data."""

import shlex
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from fairseq_curriculum.autotrain.mode import MODE_MEANINGS
from fairseq_curriculum.decoding.export.exporting import export
from fairseq_curriculum.decoding.folder import MODES


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="such as checkpoint_best.pt")
    add("prepared", type=Path, metavar="PREPARED", help="the prepared folder it was trained on")
    add("out", type=Path, metavar="MODEL_DIR", help="a new folder, or a model folder to replace")
    add(
        "--mode",
        choices=MODES,
        help="the folder's default: paraphrase refuses copies and ranks flagged candidates last; "
        "rewrite does neither (default: rewrite for GYAFC, else paraphrase)",
    )
    add(
        "--ctranslate2",
        action=BooleanOptionalAction,
        help="add a faster CTranslate2 model (default: for transformers, if it is installed)",
    )
    add("--int8", action="store_true", help="give the CTranslate2 model 8-bit weights")


def run(args: Namespace) -> None:
    options = {name: getattr(args, name) for name in ("mode", "ctranslate2", "int8")}
    folder = export(args.checkpoint, args.prepared, args.out, **options)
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
