"""Writes a self-contained model folder for `paraphrase`, from a checkpoint and its data."""

import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.export.mode import MODE_MEANINGS, Choice, choose_mode
from fairseq_curriculum.decoding.folder import MODES
from fairseq_curriculum.stages.export import ExportOptions, export


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="such as checkpoint_best.pt")
    add("prepared", type=Path, metavar="PREPARED", help="the prepared folder it was trained on")
    meaning = "a new folder, or a model folder to replace, which is kept in MODEL_DIR.work"
    add("out", type=Path, metavar="MODEL_DIR", help=meaning)
    ExportOptions.add_flags(parser)


def run(args: Namespace) -> None:
    options, data = ExportOptions.among(args), PreparedFolder.open(args.prepared)
    choice = Choice(options.mode, "you asked for it") if options.mode else choose_mode(data)
    folder = export(args.checkpoint, args.prepared, args.out, replace(options, mode=choice.mode))
    settings, styles = folder.settings, folder.pipeline.styles
    engine = f"CTranslate2 in {settings['ctranslate2']}" if settings["ctranslate2"] else "fairseq"
    engine = "ONNX Runtime" if "onnx" in settings else engine
    print(
        f"{args.out}: {settings['training']['arch']}, {settings['parameters']:,} parameters, "
        f"{settings['training']['updates']:,} updates; runs on {engine}"
    )
    (other,) = set(MODES) - {choice.mode}
    print(f"mode {choice.mode}, because {choice.reason}: {MODE_MEANINGS[choice.mode]}")
    print(f"to change that, export with --mode {other}, or give paraphrase --mode {other}")
    style = ["--style", styles[0]] if styles and not folder.pipeline.untagged else []
    print(f"try: fairseq-curriculum paraphrase {shlex.join([str(args.out), *style])}")
