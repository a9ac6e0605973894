"""The second stage: from a prepared folder to a checkpoint, through the stock fairseq-train."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairseq_curriculum.commands import Flags, parse_flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.migrations.studies import is_earlier_run
from fairseq_curriculum.migrations.trainings import earlier_defaults
from fairseq_curriculum.models.catalogue import can_export
from fairseq_curriculum.options import Options, duration, option, path, whole
from fairseq_curriculum.stages.budget import most_ranks, whole_flag
from fairseq_curriculum.stages.going_on import go_on_from_smaller_budget
from fairseq_curriculum.stages.machine import Machine
from fairseq_curriculum.stages.own_functions import hand_over
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.processes import locked_work
from fairseq_curriculum.stages.runner import Runner
from fairseq_curriculum.stages.step import last_error
from fairseq_curriculum.stages.train_defaults import default_flags, is_small
from fairseq_curriculum.stages.training_run import (
    OWN_FLAGS,
    TrainingRun,
    with_shares,
)

logger = logging.getLogger(__name__)

_CORES_FOR_A_SMALL_MODEL = 4  # its matrices are too small to share out among more
_LEAST_SECONDS = 30
_IN_PLACE_OF = dict.fromkeys(OWN_FLAGS, "train sets it") | {
    "pretrained-model": "give it to train itself",
    "finetune-from-model": "give train --from MODEL_DIR",
    "time-limit": "give it to train itself",
    "save-dir": "give train --work-dir",
    "no-save": "the model folder is made from a checkpoint",
    "restore-file": "the same command resumes by itself",
    "distributed-world-size": "choose the GPUs with CUDA_VISIBLE_DEVICES",
}


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Options):
    pretrained_model: str | None = option(
        None, "fine-tune this Hugging Face model, such as google-t5/t5-small", metavar="NAME"
    )
    from_model: Path | None = option(
        None, "go on from this model folder", read=path, flags=["--from"], metavar="MODEL_DIR"
    )
    max_update: int | None = option(
        None, "the budget (default: by the data's size)", read=whole(1), metavar="N"
    )
    time_limit: float | None = option(
        None,
        "the budget as the time of the whole command: 90s, 10m, 2h",
        read=duration,
        metavar="TIME",
    )
    train_flags: Sequence[str] = option(
        (), "for fairseq-train; write --train-flags='--lr 0.002'", metavar="FLAGS"
    )
    seed: int = option(1, "of training; the split stays as it is", read=whole(0), metavar="N")

    def __post_init__(self) -> None:
        if self.pretrained_model and self.from_model:
            raise UserError("give --pretrained-model or --from: a model has one starting point")
        typed = self.typed_flags
        for flag in (flag for flag in _IN_PLACE_OF if flag in typed):
            raise UserError(f"leave --{flag} out of --train-flags: {_IN_PLACE_OF[flag]}")
        if self.time_limit and self.time_limit < _LEAST_SECONDS:
            raise UserError(
                f"--time-limit is too short to start in; give {_LEAST_SECONDS}s or more"
            )
        ramps = typed.get("difficulty", "none") != "none" and "competence-steps" not in typed
        if self.time_limit and ramps and not (self.max_update or "max-update" in typed):
            raise UserError(
                "a curriculum is paced in updates, and --time-limit leaves their number open; add "
                "--competence-steps T to --train-flags"
            )
        for flag in ("max-update", "max-tokens", "seed"):
            whole_flag(typed, flag)
        if "arch" in typed and not can_export(str(typed["arch"])):
            raise UserError(
                f"a model folder cannot hold --arch {typed['arch']}; give rewriter, a transformer "
                "or a transeq, or run fairseq-train yourself"
            )

    @property
    def typed_flags(self) -> Flags:
        return parse_flags(" ".join(self.train_flags))

    @property
    def fairseq_flags(self) -> Flags:
        own = {
            "max-update": self.max_update,
            "time-limit": self.time_limit,
            "pretrained-model": self.pretrained_model,
            "finetune-from-model": self.from_model and str(self.from_model),
        }
        given = {flag: value for flag, value in own.items() if value}
        return {"seed": self.seed} | self.typed_flags | given


def _planned(data: Data, work: Path, flags: Flags, ranks: int = 1) -> TrainingRun:
    if flags["difficulty"] != "none" and "max-update" in flags:
        flags.setdefault("competence-share", 0.5)  # a study takes T from its baseline
    flags = hand_over(with_shares(flags), data, work)
    return TrainingRun.of(f"model-seed{flags['seed']}", data, flags, work, ranks=ranks)


def train(
    data: Data, work: Path, options: TrainOptions, *, seconds: float | None = None
) -> TrainingRun:
    """Trains in a folder within `work`, going on from where the same call stopped.

    `seconds` is the part of the time limit that is for training, if not all of it.
    """
    given, prepared = options.fairseq_flags, PreparedFolder.open(data.path)
    machine = Machine.find(jobs=1, cpu=bool(given.get("cpu")))
    gpus, most = len(machine.gpus) or 1, most_ranks(prepared.counts("train")["pairs"])

    def on(ranks: int) -> TrainingRun:
        return _planned(data, work, default_flags(prepared, given, ranks=ranks) | given, ranks)

    run = on(min(gpus, most))
    if not (run.done or run.can_resume) and any(work.glob("runs/*")):  # begun on other GPUs?
        others = (on(ranks) for ranks in range(most, 0, -1) if ranks != min(gpus, most))
        run = next((other for other in others if other.done or other.can_resume), run)
    if run.ranks > gpus and not run.done:
        raise UserError(
            f"{run.folder} was begun on {run.ranks} GPUs; give it as many to go on, or give "
            "another --work-dir to start afresh"
        )
    if any(map(is_earlier_run, work.glob("runs/*"))):
        earlier = _planned(data, work, earlier_defaults(prepared, given) | given)
        run = earlier if is_earlier_run(earlier.folder) else run
    flags = run.flags
    if seconds:  # the whole limit names the folder, so that the same command finds it again
        flags["time-limit"] = round(seconds, 1)
    if is_small(str(flags["arch"])):
        machine = replace(machine, cores=min(machine.cores, run.ranks * _CORES_FOR_A_SMALL_MODEL))
    if run.done:
        logger.info(f"these pairs and settings have been trained on already, in {run.folder}")
    with locked_work(work, "train") as lock:
        go_on_from_smaller_budget(run, data)
        try:
            (runner := Runner(machine, lock, [run.stage])).run(lambda: [run])
        except KeyboardInterrupt:
            logger.warning("the same command goes on from the last checkpoint")
            raise
    if runner.refused:
        raise UserError(f"fairseq-train says: {last_error(run.log_tail())}; correct --train-flags")
    if run.diverged:
        fix = f"give a lower rate than {run.flags['lr']}, with --train-flags='--lr RATE'"
        raise UserError(f"training diverged (see {run.log}); {fix}")
    if runner.failed:
        raise UserError(
            f"training failed: {run.record['error']} (see {run.log}); once that is mended, the "
            "same command goes on from the last checkpoint"
        )
    return run
