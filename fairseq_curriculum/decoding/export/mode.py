"""Which mode suits a model, by how often its targets are near copies of their sources."""

from dataclasses import dataclass
from itertools import islice

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.words import Wording, change

MODE_MEANINGS = {
    "paraphrase": "it refuses copies, and ranks last an output that only drops words",
    "rewrite": "it gives the model's best output, however close to the source",
}
_SAMPLE = 5000
_NEAR = 0.1
# Quora's duplicate questions stay well below both: a user of such a model wants new words.
_MANY_COPIES, _MANY_NEAR_COPIES = 0.05, 0.15


@dataclass(frozen=True)
class Choice:
    mode: str
    reason: str


def choose_mode(data: PreparedFolder) -> Choice:
    """Paraphrase mode refuses a copy and demotes an output that only drops words."""
    if CORPORA[data.corpus].rewrites:
        return Choice("rewrite", f"in {data.corpus} a near copy is often right")
    files = data.source("train"), data.references("train")[0]
    if not all(path.is_file() for path in files):
        return Choice("paraphrase", f"{data.path} has no training text left to choose by")
    lines = zip(*(LineReader().lines(path) for path in files), strict=True)
    stride = -(-data.counts("train")["pairs"] // _SAMPLE)
    pairs = [
        (Wording(source, tokenised=False), Wording(target, tokenised=False))
        for source, target in islice(lines, 0, None, stride)
    ]
    copies = sum(source.letters == target.letters for source, target in pairs) / len(pairs)
    near = sum(_is_near_copy(source, target) for source, target in pairs) / len(pairs)
    mode = "rewrite" if copies >= _MANY_COPIES or near >= _MANY_NEAR_COPIES else "paraphrase"
    only = "only " if mode == "paraphrase" else ""
    reason = f"{only}{near:.1%} of the training targets are near copies of their sources"
    return Choice(mode, f"{reason}, and {copies:.1%} have the very same words")


def _is_near_copy(source: Wording, target: Wording) -> bool:
    return (
        source.letters == target.letters
        or target.only_drops_words_of(source)
        or change(source.words, target.words) <= _NEAR
    )
