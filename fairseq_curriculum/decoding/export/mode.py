"""Which mode suits a model: whether its pairs rewrite in one direction, or only say it anew."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, repeat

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
# The share is under 0.01 in Quora and MSCOCO, whose sides could change places, and 0.11 in a
# Bible whose targets have another style.
_MANY_OWN, _FEWEST_SENTENCES, _TIMES_RARER = 0.04, 5, 4


@dataclass(frozen=True)
class Choice:
    mode: str
    reason: str
    by_near_copies: bool = False


def choose_mode(data: PreparedFolder) -> Choice:
    """Paraphrase mode refuses a copy and demotes an output that only drops words."""
    if CORPORA[data.corpus].rewrites:
        return Choice("rewrite", f"in {data.corpus} a near copy is often right", True)
    files = data.source("train"), data.references("train")[0]
    if not all(path.is_file() for path in files):
        return Choice("paraphrase", f"{data.path} has no training text left to choose by")
    styles = LineReader().lines(path) if (path := data.style("train")) else repeat("")
    lines = zip(zip(*map(LineReader().lines, files), strict=True), styles, strict=False)
    stride = -(-data.counts("train")["pairs"] // _SAMPLE)
    pairs = [
        (Wording(source, tokenised=False), Wording(target, tokenised=False), style)
        for (source, target), style in islice(lines, 0, None, stride)
    ]
    copies = sum(source.letters == target.letters for source, target, _ in pairs) / len(pairs)
    near = sum(_is_near_copy(source, target) for source, target, _ in pairs) / len(pairs)
    reason = f"{near:.1%} of the training targets are near copies of their sources"
    reason += f", and {copies:.1%} have the very same words"
    if copies >= _MANY_COPIES or near >= _MANY_NEAR_COPIES:
        return Choice("rewrite", reason, True)
    if (share := _own_to_each_side(pairs)) >= _MANY_OWN:
        return Choice("rewrite", f"{share:.0%} of each side's common words are rare on the other")
    return Choice("paraphrase", f"only {reason}")


def _own_to_each_side(pairs: Iterable[tuple[Wording, Wording, str]]) -> float:
    """The share of a side's words that the other avoids, for the side that has fewer such.

    A change of style gives up some words and takes up others, which an instruction before each
    source does not. A source counts once, or its several targets would make its words look common.
    """
    sources, targets = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for source, target, style in {(p[0].letters, p[2]): p for p in pairs}.values():
        sources.update((style, word) for word in set(source.words))
        targets.update((style, word) for word in set(target.words))
    shares = []
    for own, other in (sources, targets), (targets, sources):
        common = {word: count for word, count in own.items() if count >= _FEWEST_SENTENCES}
        avoided = (n - other[w] for w, n in common.items() if n > _TIMES_RARER * (other[w] + 0.5))
        shares.append(sum(avoided) / max(1, sum(common.values())))
    return min(shares)


def _is_near_copy(source: Wording, target: Wording) -> bool:
    return (
        source.letters == target.letters
        or target.only_drops_words_of(source)
        or change(source.words, target.words) <= _NEAR
    )
