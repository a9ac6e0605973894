"""How `annotate` and `inspect` are pointed at a data folder."""

from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.curriculum.user_code import load_user_dir
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.options import Options, option

_INFERRED = "inferred from the file names"


@dataclass(frozen=True, kw_only=True)
class DataOptions(Options):
    source_lang: str | None = option(None, _INFERRED, flags=["--source-lang", "-s"], metavar="SRC")
    target_lang: str | None = option(None, _INFERRED, flags=["--target-lang", "-t"], metavar="TGT")
    split: str = option(BinarisedPairs.split)
    user_dir: str | None = option(
        None, "a Python file that registers your difficulties or pacings", metavar="FILE"
    )

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        parser.add_argument("data", type=Path, metavar="DATA_BIN", help="a fairseq data folder")
        cls.add_flags(parser)

    def pairs(self, folder: Path) -> BinarisedPairs:
        """Also registers what `--user-dir` defines."""
        if self.user_dir:
            load_user_dir(self.user_dir)
        return BinarisedPairs.find(folder, self.source_lang, self.target_lang, self.split)
