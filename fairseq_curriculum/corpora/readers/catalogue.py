"""The corpora that `prepare` reads, and all that other code needs to know of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.readers import gyafc, quora
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.mscoco import read_mscoco
from fairseq_curriculum.corpora.readers.pairs import read_pairs
from fairseq_curriculum.corpora.splits import SplitPlan


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked to be read. `targets`, `valid` and `test` are further files."""

    input: Path
    layout: Layout
    plan: SplitPlan
    targets: Sequence[Path] = ()
    valid: Sequence[Path] = ()
    test: Sequence[Path] = ()
    val: Path | None = None
    merge_sources: bool | None = None


@dataclass(frozen=True, kw_only=True)
class CorpusKind:
    description: str
    read: Callable[[Request], Corpus]
    options: tuple[str, ...]
    """The groups of `prepare`'s options that apply to it."""
    held_out: str = "pairs (default: 5%, at most 2,000)"
    test_splits: list[str] = field(default_factory=lambda: ["test"])
    bpe_size: int | None = None
    rewrites: bool = False
    """Whether a near copy is often the right answer."""


CORPORA = {
    "quora": CorpusKind(
        description="Quora Question Pairs: the original TSV, Kaggle's train.csv, or GLUE's file or "
        "folder",
        read=lambda r: quora.read_quora(r.input, layout=r.layout, plan=r.plan),
        options=("delimited", "sizes", "method"),
        held_out=f"pairs (default: {quora.HELD_OUT_SIZE:,})",
    ),
    "gyafc": CorpusKind(
        description="the GYAFC corpus: its zip or its folder",
        read=lambda r: gyafc.read_gyafc(
            r.input, encoding=r.layout.encoding, blank_lines=r.layout.blank_lines
        ),
        options=("parallel",),
        test_splits=[f"test-{domain}" for domain in gyafc.DOMAINS],
        bpe_size=gyafc.BPE_SIZE,
        rewrites=True,
    ),
    "mscoco": CorpusKind(
        description="MSCOCO captions: a JSON file, or the annotations zip or folder",
        read=lambda r: read_mscoco(r.input, val=r.val, plan=r.plan, encoding=r.layout.encoding),
        options=("captions", "sizes"),
        held_out="images (default: 5%, at most 2,000)",
    ),
    "pairs": CorpusKind(
        description="your own pairs: TSV, CSV or JSON Lines, or with --target one sentence a line",
        read=lambda r: read_pairs(
            [r.input, *r.targets],
            valid=r.valid,
            test=r.test,
            layout=r.layout,
            plan=r.plan,
            merge_sources=r.merge_sources,
        ),
        options=("parallel", "delimited", "own", "sizes", "method"),
    ),
}
