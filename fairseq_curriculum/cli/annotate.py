"""Writes difficulty sidecars for a data folder that is already binarised."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.cli.data_arguments import DataOptions
from fairseq_curriculum.curriculum import sidecars
from fairseq_curriculum.curriculum.difficulty import (
    DEFAULT_METRICS,
    LOSS,
    METRICS,
    own_difficulties,
)
from fairseq_curriculum.decoding.engines.engine import logging_left_alone
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.scores import read_scores
from fairseq_curriculum.options import option, path, unknown

_NAMES = (*METRICS, LOSS)
_METRIC = (
    f"{', '.join(_NAMES)}, or one of --user-dir; may be repeated (default: "
    f"{', '.join(DEFAULT_METRICS)}, and those of --user-dir)"
)


@dataclass(frozen=True, kw_only=True)
class AnnotateOptions(DataOptions):
    metric: Sequence[str] = option((), _METRIC, metavar="NAME")
    checkpoint: Path | None = option(None, "the model whose loss --metric loss takes", read=path)
    from_file: Path | None = option(
        None, "your own scores, higher being harder: one a line, or a .npy vector", read=path
    )
    name: str | None = option(
        None, "what --difficulty will call the scores of --from-file, or else the loss"
    )

    def __post_init__(self) -> None:
        if (LOSS in self.metric) != bool(self.checkpoint):
            raise UserError("--metric loss and --checkpoint go together")
        if self.name is not None and (self.from_file or self.checkpoint):
            sidecars.check_own_name(self.name)
        elif self.name is not None or self.from_file:
            raise UserError("--from-file and --name go together")


add_arguments = AnnotateOptions.add_arguments


def run(args: Namespace) -> None:
    options = AnnotateOptions.among(args)
    pairs, name, file = options.pairs(args.data), options.name or LOSS, options.from_file
    known = [*_NAMES, *own_difficulties()]
    for metric in (metric for metric in options.metric if metric not in known):
        raise unknown("difficulty", metric, known)
    if file:
        scores = read_scores(file, count=len(pairs))
        sidecars.write_sidecar(pairs, name, scores, settings={"file": file.name})
    metrics = options.metric or (() if file else (*DEFAULT_METRICS, *own_difficulties()))
    sidecars.annotate(pairs, [metric for metric in metrics if metric != LOSS])
    if options.checkpoint:
        with logging_left_alone():
            from fairseq_curriculum.training.loss_difficulty import annotate_loss

        annotate_loss(pairs, options.checkpoint, LOSS if file else name)
