"""The word lookup, which replaces each word by its commonest rewrite in the training pairs.

It is `train`'s second baseline, and it answers in place of a model that it beats on dev data.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Self

from typing_extensions import TypedDict

from fairseq_curriculum.decoding.selection import Paraphrase
from fairseq_curriculum.decoding.sources import Source
from fairseq_curriculum.decoding.verbatim.spans import Span, find_spans
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.storage.versioned import Format
from fairseq_curriculum.text.edits import edits, spaced_words

if TYPE_CHECKING:
    from fairseq_curriculum.corpora.prepared import PreparedFolder

LOOKUP, LOOKUP_FILE = "lookup", "lookup.json"
_MOST_PAIRS, _LONGEST_REWRITE = 50_000, 3


class _Stored(TypedDict):
    styles: dict[str, dict[str, str]]


_FORMAT = Format("fairseq-curriculum word lookup", 1, _Stored, "export the model again")


def _rewrites(source: str, target: str) -> Iterator[tuple[str, str]]:
    """What became of each word, wherever the two sentences leave no doubt of it."""
    for edit in edits(source, target):
        old, new = spaced_words(edit.before), spaced_words(edit.after)
        if not edit.changed:
            yield from ((word, word) for word in old)
        elif len(old) == len(new):
            yield from map(_spaced_alike, old, new)
        elif len(old) == 1 and len(new) <= _LONGEST_REWRITE:
            yield _spaced_alike(edit.before, edit.after)


def _spaced_alike(word: str, rewrite: str) -> tuple[str, str]:
    """A word in place of a word keeps its space. The target may lack it for a mark before it."""
    bare, new = word.lstrip(), rewrite.lstrip()
    if bare[0].isalnum() and new[:1].isalnum():
        return word, word.removesuffix(bare) + new
    return word, rewrite


@dataclass(frozen=True)
class Lookup:
    styles: dict[str, dict[str, str]]
    """By style, the words that change. A word and its rewrite include the space before them."""

    @classmethod
    def learn(cls, pairs: Iterable[tuple[str, str, str]]) -> Self:
        """Each pair is a source, its target and its style, which may be empty."""
        counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for source, target, style in pairs:
            for word, rewrite in _rewrites(f" {source}", f" {target}"):
                counts[style, word][rewrite] += 1
        styles: dict[str, dict[str, str]] = {}
        for (style, word), seen in counts.items():
            ((commonest, count),) = seen.most_common(1)
            by_chance = count == 1 and any(map(str.isdecimal, word))  # too costly for a number
            if count > seen[word] and not by_chance:
                styles.setdefault(style, {})[word] = commonest
        return cls(styles)

    @classmethod
    def of(cls, data: "PreparedFolder") -> Self | None:
        """None if the folder's training text has been deleted."""
        files, styled = [data.source("train"), data.references("train")[0]], data.style("train")
        if not all(path.is_file() for path in files):
            return None
        styles = LineReader().lines(styled) if styled else repeat("")
        sources, targets = map(LineReader().lines, files)
        stride = -(-data.counts("train")["pairs"] // _MOST_PAIRS)
        return cls.learn(islice(zip(sources, targets, styles, strict=False), 0, None, stride))

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(_FORMAT.read(folder / LOOKUP_FILE)["styles"])

    def write(self, folder: Path) -> None:
        _FORMAT.write(folder / LOOKUP_FILE, {"styles": self.styles})

    def rewrite(self, text: str, style: str = "", terms: Sequence[Span] = ()) -> str:
        """Addresses, codes and `terms` stay as they are, and a sentence never vanishes."""
        table, text = self.styles.get(style, {}), f" {text}"
        fixed = {i for s in find_spans(text) if s.kind == "word" for i in range(s.start, s.stop)}
        fixed.update(i + 1 for start, stop, _ in terms for i in range(start, stop))
        written, end = [], 0
        for word in spaced_words(text):
            end += len(word)
            written.append(word if end - 1 in fixed else table.get(word, word))
        return "".join(written).strip() or text.strip()

    def paraphrase(self, sources: Sequence[Source]) -> Iterator[tuple[Paraphrase, ...]]:
        """As `Searcher.paraphrase`."""
        for source in sources:
            yield (
                Paraphrase(self.rewrite(source.text, source.style, source.terms), None, (LOOKUP,)),
            )
