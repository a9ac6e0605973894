"""`--with-pairs-of`: new pairs beside those that a model has learnt, so that it keeps both."""

import csv
from collections.abc import Callable, Sequence

from fairseq_curriculum.corpora.examples import Example, as_pairs
from fairseq_curriculum.corpora.manifest import MISMATCHED_FILE
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.splits import Splits, sentence_key
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.spreadsheets import as_text

_FEWEST_TO_HOLD_OUT, _MOST_CORRECTIONS = 100, 100
_NEW_SHARE, _MOST_REPEATS = 0.1, 20


def with_earlier(
    pairs: list[Example], folder: PreparedFolder, split: Callable[[list[Example]], Splits]
) -> Splits:
    """The pairs of `folder` keep their splits, and only unrelated new ones may be held out.

    A new target for one of its sources is a correction: it replaces the old pair, and is learnt.
    """
    if folder.pipeline.lowercase:
        pairs = [Example(s.lower(), (target.lower(),), style) for s, (target,), style in pairs]
    names = {"train": ["train"], "valid": ["valid"], "test": folder.test_splits}
    earlier = {name: pairs_of(folder, splits) for name, splits in names.items()}
    known, given = {pair for old in earlier.values() for pair in old}, set(pairs)
    again = _comes_again(earlier["train"], given)
    if again:  # they are not new, and are judged again with the rest
        earlier["train"] += (aside := _set_aside_by(folder, pairs))
        known.update(aside)
    new = [pair for pair in pairs if not (again and pair in known)]
    seen = {sentence_key(text) for source, (target,), _ in known for text in (source, target)}
    related = {p for p in new if not seen.isdisjoint(map(sentence_key, (p.source, *p.references)))}
    unrelated = [pair for pair in new if pair not in related]
    found = split(unrelated) if len(unrelated) >= _FEWEST_TO_HOLD_OUT else {"train": unrelated}
    learnt = found["train"] + [pair for pair in new if pair in related]
    corrected = {(pair.style, sentence_key(pair.source)) for pair in learnt}
    for name, old in earlier.items():
        # Where the new file lists the old target too, the new one is a further way to say it.
        earlier[name] = [
            pair
            for pair in old
            if (pair.style, sentence_key(pair.source)) not in corrected
            or (again and name == "train" and pair in given)
        ]
    # Seen once a pass among thousands, a few corrections would not outweigh what was learnt.
    repeats = min(_MOST_REPEATS, int(_NEW_SHARE * len(earlier["train"]) / max(1, len(learnt))))
    found["train"] = learnt * max(1, repeats)
    return {name: old + found.get(name, []) for name, old in earlier.items()}


def corrections_among(train: list[Example], folder: PreparedFolder) -> list[list[str]]:
    """Those of `folder` that still hold, and the new pairs. Many of those are a corpus instead."""
    earlier = set(pairs_of(folder, ["train"]))
    known = earlier.union(_set_aside_by(folder, train))
    new = [pair for pair in dict.fromkeys(train) if pair not in known]
    kept = folder.manifest["settings"].get("corrections", [])
    holding = earlier.intersection(train)
    rows = [row for row in kept if Example(row[1], (row[2],), row[0]) in holding]
    return rows + [[style, s, t] for s, (t,), style in new if len(new) <= _MOST_CORRECTIONS]


def without_corrected(held_out: Splits, pairs: list[Example], folder: PreparedFolder) -> Splits:
    """Where the old dev or test file is given again, a correction of it is still to be learnt."""

    def key(example: Example) -> tuple[str, object]:
        return example.style, sentence_key(example.source)

    if _comes_again(pairs_of(folder, ["train"]), set(pairs)):
        return held_out
    earlier = pairs_of(folder, ["valid", *folder.test_splits])
    corrected = set(map(key, pairs)).intersection(map(key, earlier))
    return {name: [e for e in some if key(e) not in corrected] for name, some in held_out.items()}


def _set_aside_by(folder: PreparedFolder, pairs: list[Example]) -> list[Example]:
    if not (path := folder.path / MISMATCHED_FILE).is_file():
        return []
    with path.open(encoding="utf-8-sig", newline="") as stream:
        listed = set(map(tuple, csv.reader(stream)))
    return [pair for pair in pairs if (as_text(pair.source), as_text(pair.references[0])) in listed]


def _comes_again(learnt: list[Example], given: set[Example]) -> bool:
    """The old file holds its dev and test pairs. Among corrections, they are there to be learnt."""
    return 2 * len(given.intersection(learnt)) > len(set(learnt))


def pairs_of(folder: PreparedFolder, splits: Sequence[str]) -> list[Example]:
    found = []
    for split in (split for split in splits if split in folder.splits):
        sources, *references = map(read_lines, [folder.source(split), *folder.references(split)])
        styles = read_lines(path) if (path := folder.style(split)) else [""] * len(sources)
        for source, style, *targets in zip(sources, styles, *references, strict=True):
            found.append(Example(source, tuple(filter(None, targets)), style))
    return as_pairs(found)
