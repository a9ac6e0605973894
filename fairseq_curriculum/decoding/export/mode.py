"""Which mode suits a model: whether its pairs rewrite in one direction, or only say it anew."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, repeat

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.words import Wording, change, words_of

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
_MANY_GIVEN_UP, _FEWEST_SOURCES, _TIMES_RARER = 0.05, 5, 4
_INSTRUCTION, _NEARLY_ALL = re.compile(r"^[^:：]{,80}[:：]"), 0.8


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
    lines = zip(*map(LineReader().lines, files), styles, strict=False)
    stride = -(-data.counts("train")["pairs"] // _SAMPLE)
    pairs = [
        (Wording(source, tokenised=False), Wording(target, tokenised=False), style)
        for source, target, style in islice(lines, 0, None, stride)
    ]
    copies = sum(source.letters == target.letters for source, target, _ in pairs) / len(pairs)
    near = sum(_is_near_copy(source, target) for source, target, _ in pairs) / len(pairs)
    reason = f"{near:.1%} of the training targets are near copies of their sources"
    reason += f", and {copies:.1%} have the very same words"
    if copies >= _MANY_COPIES or near >= _MANY_NEAR_COPIES:
        return Choice("rewrite", reason, True)
    if (share := _given_up(pairs)) >= _MANY_GIVEN_UP:
        return Choice("rewrite", f"the targets avoid {share:.0%} of the sources' common words")
    return Choice("paraphrase", f"only {reason}")


def _given_up(pairs: Iterable[tuple[Wording, Wording, str]]) -> float:
    """The share of the sources' words that are far rarer in the targets of their style.

    It is a share of the words that recur enough to tell, so a small corpus has much the same. A
    source counts once, or its several targets would make each of its words look common. An
    instruction, such as "paraphrase:", is no part of a style.
    """
    sources, targets = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    styles = Counter[str]()
    for source, target, style in {(p[0].letters, p[2]): p for p in pairs}.values():
        words = words_of(_INSTRUCTION.sub("", source.text), tokenised=False)
        sources.update((style, word) for word in set(words))
        targets.update((style, word) for word in set(target.words))
        styles[style] += 1
    recurring = {word: count for word, count in sources.items() if count >= _FEWEST_SOURCES}
    given_up = sum(
        count - targets[word]
        for word, count in recurring.items()
        if _TIMES_RARER * (targets[word] + 0.5) < count < _NEARLY_ALL * styles[word[0]]
    )
    return given_up / max(1, sum(recurring.values()))


def _is_near_copy(source: Wording, target: Wording) -> bool:
    return (
        source.letters == target.letters
        or target.only_drops_words_of(source)
        or change(source.words, target.words) <= _NEAR
    )
