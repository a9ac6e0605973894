"""The options of `prepare`, which `train` and recipes take too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.splits import METHODS, SplitPlan, any_size, positive_size
from fairseq_curriculum.corpora.text_options import TextOptions
from fairseq_curriculum.options import option, path, whole

_file = partial(option, read=path, metavar="F", group="input")
_split = partial(option, metavar="N", group="splits")
_HELD_OUT = (
    "pairs, or MSCOCO's images (default: about 5%, at most 2,000; of a small file of your own 10%,"
    " at most 100; of Quora 4,000)"
)


def _train_size(text: object) -> int | None:
    return None if text in ("rest", "all") else positive_size(text)


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(TextOptions, InputOptions):
    val: Path | None = _file(None, "the caption file that supplies valid and test")
    target: Sequence[Path] = _file((), "the targets of INPUT's lines")
    valid: Path | None = _file(None, "your own valid file")
    valid_target: Sequence[Path] = _file((), "references for --valid's lines; repeatable")
    test: Path | None = _file(None, "your own test file")
    test_target: Sequence[Path] = _file((), "references for --test's lines; repeatable")
    with_pairs_of: Path | None = _file(
        None, "a prepared folder whose pairs are kept beside the new ones", metavar="FOLDER"
    )
    keep_mismatched: bool = option(
        False, "train also on pairs whose sides seem not to belong together", group="input"
    )
    split: str = option(
        METHODS[0],
        "hash and connected keep linked sentences together, and with hash a pair stays in "
        "training when the file grows; random is the papers'",
        choices=METHODS,
        group="splits",
    )
    train_size: int | None = _split(None, "pairs: 50k, 100k, rest (default)", read=_train_size)
    valid_size: int | None = _split(None, _HELD_OUT, read=any_size)
    test_size: int | None = _split(None, "likewise", read=any_size)
    seed: int = _split(SplitPlan.seed, "of the split", read=whole(0))
    workers: int | None = option(
        None, "default: OMP_NUM_THREADS, or all cores", read=whole(1), metavar="N"
    )

    @property
    def plan(self) -> SplitPlan:
        sizes = {"train": self.train_size, "valid": self.valid_size, "test": self.test_size}
        return SplitPlan(method=self.split, seed=self.seed, **sizes)
