"""The corpora that `prepare` reads, and all that other code needs to know of each."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers import gyafc
from fairseq_curriculum.corpora.readers.mscoco import read_mscoco
from fairseq_curriculum.corpora.readers.pairs import read_pairs
from fairseq_curriculum.corpora.readers.quora import read_quora
from fairseq_curriculum.corpora.text_options import TextOptions

_COMMON = (*TextOptions.keywords(), "encoding", "seed", "workers")
_SIZES = ("train_size", "valid_size", "test_size")


@dataclass(frozen=True, kw_only=True)
class CorpusKind:
    description: str
    read: Callable[[Path, PrepareOptions], Corpus]
    options: Collection[str]
    """Those of `prepare` that apply to it."""
    papers_flags: Flags = field(default_factory=dict)
    """Its defaults, in place of those that follow from the pairs."""
    test_splits: list[str] = field(default_factory=lambda: ["test"])
    rewrites: bool = False
    """Whether a near copy is often the right answer."""


CORPORA = {
    "quora": CorpusKind(
        description="Quora Question Pairs: the original TSV, Kaggle's train.csv, or GLUE's file or "
        "folder",
        read=read_quora,
        options=(*_COMMON, *_SIZES, "split", "delimiter", "quoting"),
        papers_flags={"tokenizer": "moses"},
    ),
    "gyafc": CorpusKind(
        description="the GYAFC corpus: its zip or its folder",
        read=gyafc.read_gyafc,
        options=(*_COMMON, "blank_lines"),
        papers_flags={"tokenizer": "moses", "bpe-size": 16_000},
        test_splits=[f"test-{domain}" for domain in gyafc.DOMAINS],
        rewrites=True,
    ),
    "mscoco": CorpusKind(
        description="MSCOCO captions: a JSON file, or the annotations zip or folder",
        read=read_mscoco,
        options=(*_COMMON, *_SIZES, "val"),
        papers_flags={"tokenizer": "moses"},
    ),
    "pairs": CorpusKind(
        description="your own pairs: CSV, TSV, JSON, .xlsx or Parquet, or with --target one "
        "sentence a line",
        read=read_pairs,
        options=[name for name in PrepareOptions.keywords() if name != "val"],
    ),
}
