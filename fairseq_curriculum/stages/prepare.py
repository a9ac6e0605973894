"""The first stage: from a corpus, as it is downloaded, to a prepared folder."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fairseq_curriculum.commands import Command, Flags, words
from fairseq_curriculum.corpora.defaults import default_flags
from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.manifest import MANIFEST_FILE
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.preparation import DESTINATION, warn_of_stale_sidecars, write_folder
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.curriculum.difficulty import METRICS
from fairseq_curriculum.stages.fingerprints import KEY_LENGTH, of_files, of_preparation, of_prepared
from fairseq_curriculum.stages.step import Step


def prepare(corpus: str, input: Path, out: Path, options: PrepareOptions) -> PreparedFolder:
    """`corpus` names the reader: pairs, quora, gyafc or mscoco."""
    with DESTINATION.replacing(out) as scratch:
        read = CORPORA[corpus].read(input, options)
        complete = PrepareOptions.of(default_flags(read, options) | options.flags())
        write_folder(read, scratch, complete.resolved(), earlier=out)
    folder = PreparedFolder.open(out)
    warn_of_stale_sidecars(folder)
    return folder


def read_ahead(input: Path, flags: Flags) -> tuple[Corpus, PrepareOptions]:
    """What `prepare pairs` would read. Whatever it would refuse in the files is refused here."""
    options = PrepareOptions.of_flags(flags)
    options.resolved()
    logging.disable(logging.WARNING)  # `prepare` will say the same of the files
    try:
        return CORPORA["pairs"].read(input, options), options
    finally:
        logging.disable(logging.NOTSET)


@dataclass(kw_only=True)
class Preparation(Step):
    stage = "prepare"
    corpus: str
    input: Path

    @property
    def command(self) -> Command:
        return Command("prepare", [self.corpus, self.input, self.prepared, *words(self.flags)])

    @property
    def prepared(self) -> Path:
        return self.folder / "prepared"

    def is_whole(self) -> bool:
        return (self.prepared / MANIFEST_FILE).is_file()


@dataclass(frozen=True)
class Data:
    """A prepared folder, which need not have been made yet."""

    path: Path
    key: str
    """A fingerprint of how it is made, which is known before it is."""
    step: Preparation | None = None
    """None for a folder that the user prepared."""

    @classmethod
    def given(cls, path: Path) -> Self | None:
        """None if `path` is no prepared folder."""
        root = path.parent if path.name in ("bin", "text") else path  # `open` explains that
        if not (root / MANIFEST_FILE).is_file():
            return None
        return cls(path, of_prepared(PreparedFolder.open(path)))

    @classmethod
    def planned(
        cls, corpus: str, input: Path, contents: str, flags: Flags, work: Path, size: str = ""
    ) -> Self:
        """In `work`, from an `input` whose fingerprint is `contents`."""
        key = of_preparation(corpus, contents, flags, work)
        name = "-".join(filter(None, [corpus, size, key[:KEY_LENGTH]]))
        folder = work / "data" / name
        step = Preparation(
            name=f"prepare {name}", folder=folder, flags=flags, corpus=corpus, input=input
        )
        return cls(step.prepared, key, step)

    @property
    def waits_for(self) -> list[str]:
        return [self.step.name] if self.step and not self.step.done else []

    def contents(self, *splits: str, difficulty: str = "none") -> str:
        """What fairseq reads. Built-in difficulties follow from the pairs, and so are left out."""
        if self.waits_for:
            return ""
        patterns = ["dict.*", *(f"{s}.*.{suffix}" for s in splits for suffix in ("bin", "idx"))]
        if difficulty not in METRICS:
            patterns.append(f"train.*.difficulty.{difficulty}.npy")
        return of_files(file for name in patterns for file in self.path.glob(f"bin/{name}"))
