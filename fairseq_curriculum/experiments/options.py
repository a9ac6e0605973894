"""The options of `experiment`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.options import Options, number, option, path, whole

STAGES = ("prepare", "train", "decode", "report")

_change = partial(option, group="changes to the recipe")
_count = partial(_change, None, read=whole(1), metavar="N")
_flags = partial(_change, (), metavar="FLAGS")
_running = partial(option, group="running")


def _names(text: object) -> list[str]:
    return str(text).replace(",", " ").split()


def _seeds(text: object) -> list[int]:
    return list(map(whole(0), _names(text)))


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions(Options):
    vectors: Path | None = option(
        None, "word vectors, for TRANSEQ, EACS and GMS", read=path, metavar="FILE"
    )
    pretrained_model: str | None = _change(
        None, "fine-tune this model in every arm", metavar="NAME"
    )
    seeds: list[int] | None = _change(None, read=_seeds, metavar="1,2,3")
    arms: list[str] | None = _change(None, "or all; the baseline runs", read=_names, metavar="A,B")
    sizes: list[str] | None = _change(None, "training sizes", read=_names, metavar="50k,rest")
    max_update: int | None = _count("every run's budget, in updates")
    max_epoch: int | None = _count("every run's budget, in epochs")
    patience: int | None = _count("stop after N validations in a row with no better dev score")
    competence_steps: int | None = _count("T, from which a curriculum admits all pairs")
    competence_share: float | None = _change(
        None, "T as a share of max-update", read=number(1e-6, 1), metavar="X"
    )
    option: Sequence[str] = _change((), "one of the recipe's [options]", metavar="NAME")
    set: Sequence[str] = _change((), "train.dropout=0.3; +KEY adds a key", metavar="KEY=VALUE")
    prepare_flags: Sequence[str] = _flags("for prepare; write --prepare-flags='--flag value'")
    train_flags: Sequence[str] = _flags("likewise for every fairseq-train")
    generate_flags: Sequence[str] = _flags("likewise for every fairseq-generate")
    jobs: int | None = _running(
        None, "steps at once (default: one for each GPU, or by the cores)", read=whole(1)
    )
    ranks: int = _running(1, "GPUs or processes for each run, through torchrun", read=whole(1))
    until: str = _running(STAGES[-1], "the last stage to run", choices=STAGES)
    report_only: bool = _running(False, "train and decode nothing; report what is done")
    stop_on_warning: bool = _running(
        False, "stop if the first baseline is far below copying, or T is the whole budget"
    )
    dry_run: bool = _running(False, "check and print the commands, and write nothing")

    def __post_init__(self) -> None:
        if self.competence_steps and self.competence_share:
            raise UserError("--competence-steps and --competence-share both give T; leave one out")

    @property
    def stages(self) -> Sequence[str]:
        return ("prepare", "report") if self.report_only else STAGES[: STAGES.index(self.until) + 1]
