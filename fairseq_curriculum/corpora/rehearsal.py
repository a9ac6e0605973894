"""`--with-pairs-of`: new pairs beside those that a model has learnt, so that it keeps both."""

import csv
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b

from fairseq_curriculum.corpora.examples import Drops, Example, as_pairs
from fairseq_curriculum.corpora.manifest import MISMATCHED_FILE
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.splits import Splits, sentence_key
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.spreadsheets import as_text

_FEWEST_TO_HOLD_OUT = 100
"""Fewer new pairs than this are corrections, and more are a corpus."""
_NEW_SHARE, _MOST_REPEATS = 0.1, 20


class Rehearsal:
    """The pairs of `folder` keep their splits, and only unrelated new ones may be held out.

    A new target for one of its sources replaces the old pair, and is learnt.
    """

    def __init__(self, pairs: list[Example], folder: PreparedFolder, drops: Drops) -> None:
        if folder.pipeline.lowercase:
            pairs = [Example(s.lower(), (t.lower(),), style) for s, (t,), style in pairs]
        names = {"train": ["train"], "valid": ["valid"], "test": folder.test_splits}
        self._earlier = {name: pairs_of(folder, splits) for name, splits in names.items()}
        self._known = {pair for old in self._earlier.values() for pair in old}
        settings, learnt = folder.manifest["settings"], set(self._earlier["train"])
        self.left_out = {*settings.get("left_out", ()), *_set_aside_by(folder)}
        """The digests of pairs that were once given, and then dropped or corrected."""
        # The old file, given again, holds its dev and test pairs, and those that were left out.
        # In a file of corrections, such a pair is there to be learnt.
        again = 2 * len(learnt.intersection(pairs)) > len(learnt)
        self._listed = learnt.intersection(pairs) if again else set()
        unknown = [pair for pair in pairs if not (again and pair in self._known)]
        self.new = [pair for pair in unknown if not (again and digest(pair) in self.left_out)]
        drops.add("left out or corrected before", count=len(unknown) - len(self.new))
        replaced, distinct = set(map(_key, self.new)), list(dict.fromkeys(self.new))
        inherited = (Example(s, (t,), style) for style, s, t in settings.get("corrections", ()))
        self._corrections = [pair for pair in inherited if _key(pair) not in replaced]
        self._corrections += distinct if len(distinct) < _FEWEST_TO_HOLD_OUT else []

    @property
    def corrections(self) -> list[list[str]]:
        return [[style, source, target] for source, (target,), style in self._corrections]

    def without_corrected(self, held_out: list[Example], drops: Drops) -> list[Example]:
        """Of the user's own dev or test file."""
        corrected = set(map(_key, self._corrections))
        kept = [example for example in held_out if _key(example) not in corrected]
        drops.add("corrected, and so no longer held out", count=len(held_out) - len(kept))
        return kept

    def splits(self, new: list[Example], split: Callable[[list[Example]], Splits]) -> Splits:
        """`new` is what is left of the attribute of that name."""
        seen = {sentence_key(text) for s, (target,), _ in self._known for text in (s, target)}
        related = {p for p in new if seen & set(map(sentence_key, (p.source, *p.references)))}
        unrelated = [pair for pair in new if pair not in related]
        is_many = len(set(unrelated)) >= _FEWEST_TO_HOLD_OUT
        found = split(unrelated) if is_many else {"train": unrelated}
        learnt = found["train"] + [pair for pair in new if pair in related]
        # Where the new file lists the old target too, the new one is a further way to say it.
        corrected = set(map(_key, learnt))
        gone = {pair for pair in self._known - self._listed if _key(pair) in corrected}
        self.left_out.update(map(digest, gone))
        earlier = {name: [p for p in old if p not in gone] for name, old in self._earlier.items()}
        # Seen once a pass among thousands, a few corrections would not outweigh what was learnt.
        repeats = min(_MOST_REPEATS, int(_NEW_SHARE * len(earlier["train"]) / max(1, len(learnt))))
        found["train"] = learnt * max(1, repeats)
        return {name: old + found.get(name, []) for name, old in earlier.items()}


def _key(example: Example) -> tuple[str, object]:
    return example.style, sentence_key(example.source)


def digest(pair: Example) -> str:
    """Of what `mismatched.csv` would show of it."""
    return _digest(map(as_text, (pair.source, *pair.references)))


def _digest(cells: Iterable[str]) -> str:
    return blake2b("\n".join(cells).lower().encode(), digest_size=8).hexdigest()


def _set_aside_by(folder: PreparedFolder) -> list[str]:
    if not (path := folder.path / MISMATCHED_FILE).is_file():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        return list(map(_digest, csv.reader(stream)))


def pairs_of(folder: PreparedFolder, splits: Sequence[str]) -> list[Example]:
    found = []
    for split in (split for split in splits if split in folder.splits):
        sources, *references = map(read_lines, [folder.source(split), *folder.references(split)])
        styles = read_lines(path) if (path := folder.style(split)) else [""] * len(sources)
        for source, style, *targets in zip(sources, styles, *references, strict=True):
            found.append(Example(source, tuple(filter(None, targets)), style))
    return as_pairs(found)
