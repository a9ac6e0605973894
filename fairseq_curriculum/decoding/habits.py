"""What a model's training targets do to their sources. An output is held to the same.

`learn_habits` counts it at export, and `Habits` answers from the counts. Without them, as in an
older folder, every kind of span is taken to be kept.
"""

import re
import zlib
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_curriculum.decoding import paragraphs
from fairseq_curriculum.decoding.casing import case_of
from fairseq_curriculum.decoding.damage import MEASURES
from fairseq_curriculum.decoding.folder import SETTINGS, SETTINGS_FILE, ModelFolder, StoredHabits
from fairseq_curriculum.decoding.spacing import MARKS, spacings
from fairseq_curriculum.decoding.values import values_in
from fairseq_curriculum.decoding.verbatim.spans import (
    WORD,
    Fate,
    Span,
    find_spans,
    times_held,
)
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.scripts import UNSPACED
from fairseq_curriculum.text.words import Wording

if TYPE_CHECKING:
    from fairseq_curriculum.corpora.prepared import PreparedFolder

_SAMPLE, _FEWEST_PAIRS, _FEWEST_CASES = 3000, 100, 3
_FATES: tuple[Fate, ...] = ("kept", "changed", "dropped")
_BY_ITS_MARKS = {"markup": r"[`*_\[]", "handle": "@", "mail": r"[^/]+@", "web": r".*[./]"}
_HASH_DIGITS = 6  # of base 64, for 32 bits


def kind_of(text: str, span: Span) -> str:
    """A number's kind is its shape, such as $99 or 9th, since 5 may be spelt out and 1999 not."""
    start, stop, part = span
    if part == "symbol":
        return "emoji"
    if part == "word":
        return next((k for k, m in _BY_ITS_MARKS.items() if re.match(m, text[start:stop])), "code")
    shape = re.sub(r"\d+([.,]\d+)*", lambda digits: "9" * min(len(digits[0]), 5), text[start:stop])
    is_glued = re.search("[a-zA-Z]", text[start - 1 : start] + text[stop : stop + 1])
    return re.sub("[a-zA-Z]+", "th", shape) + (" in a word" if is_glued else "")


def _value_kinds(text: str, span: Span) -> list[str]:
    """A lone digit is also counted by itself, since 4 may be "for" where 5 is "five"."""
    number = text[span.start : span.stop]
    return [f"value of digit {number}"] * (len(number) == 1) + [f"value of {kind_of(text, span)}"]


def plain_words(text: str, but: Callable[[str], bool] | None = None) -> Iterator[tuple[str, Span]]:
    """Those of three letters or more, each with its kind: a name has a capital within the text."""
    for i, word in enumerate(WORD.finditer(text)):
        if len(word[0]) > 2 and not ((but and but(word[0])) or re.search(r"[\d_]", word[0])):
            yield (
                "name" if i and word[0][0].isupper() else "word",
                Span(word.start(), word.end(), "word"),
            )


def recorded_words(text: str) -> list[str]:
    """In a script without spaces, each character is one."""
    return [*WORD.findall(text), *UNSPACED.findall(text)]


def _hash(word: str) -> str:
    return urlsafe_b64encode(zlib.crc32(word.encode()).to_bytes(4)).decode()[:_HASH_DIGITS]


class Habits:
    def __init__(self, folder: ModelFolder) -> None:
        self._stored = folder.settings.get("habits") or StoredHabits(counts={}, limits={}, words="")
        self._counts, self.limits = Counter(self._stored["counts"]), self._stored["limits"]
        self.recorded = bool(self._counts)
        self.fate, self.knows = lru_cache(1000)(self._fate), lru_cache(100_000)(self._knows)
        self.share = lru_cache(1000)(self._share)

    def _fate(self, kind: str, *, rewriting: bool) -> Fate:
        """What the model may do to a span of this kind: change it, drop it, or neither."""
        kept, changed, dropped = (self._counts[f"{kind} {fate}"] for fate in _FATES)
        # The two sides of a paraphrase often differ by chance, and slang shares a kind with names.
        most_changed = 0.15 if rewriting and "9" in kind else 0.6 if kind == "word" else 0.4
        most_dropped = 0.1 if rewriting and dropped > changed else 0.5
        if changed >= _FEWEST_CASES and changed > most_changed * (kept + changed):
            return "changed"
        if dropped >= _FEWEST_CASES and dropped > most_dropped * (kept + changed + dropped):
            return "dropped"
        return "kept"

    def _share(self, kind: str, fate: Fate) -> float:
        """Of the cases of this kind, or 0 if there were too few to tell."""
        count = self._counts[f"{kind} {fate}"]
        total = sum(self._counts[f"{kind} {any_fate}"] for any_fate in _FATES)
        return count / total if count >= _FEWEST_CASES else 0

    def keeps_value(self, text: str, span: Span) -> bool:
        """Whether the targets say the same number, in digits or in words."""
        for kind in _value_kinds(text, span):
            kept, changed = self._counts[f"{kind} kept"], self._counts[f"{kind} changed"]
            if kept + changed >= _FEWEST_CASES:
                return kept >= 0.9 * (kept + changed)
        return False

    def fixes_case(self, text: str, span: Span) -> bool:
        """Of an address or a code, unless it is the model's to rewrite. "2NITE" is neither."""
        return span.kind == "word" and self.fate(kind_of(text, span), rewriting=False) != "changed"

    def is_rare(self, trait: str) -> bool:
        """Whether under 2% of the pairs had it, as with `upper source`."""
        return self._counts[trait] < 0.02 * self._counts["pairs"]

    @cached_property
    def spaced_marks(self) -> set[str]:
        """The punctuation marks that the sources nearly always set apart from their words."""
        return {mark for mark in MARKS if self.share(f"space before {mark}", "kept") >= 0.95}

    def has_seen(self, word: str) -> bool:
        return _hash(word) in self._hashes

    def _knows(self, word: str) -> bool:
        """In any case."""
        return any(map(self.has_seen, (word, word.lower(), word.capitalize())))

    @cached_property
    def _hashes(self) -> set[str]:
        return _split(self._stored["words"])


def _split(hashes: str) -> set[str]:
    return {hashes[i : i + _HASH_DIGITS] for i in range(0, len(hashes), _HASH_DIGITS)}


def learn_habits(data: "PreparedFolder") -> StoredHabits:
    """Data that was prepared `--like` a model folder adds to that model's habits."""
    habits = StoredHabits(counts={}, limits={}, words="")
    like = data.manifest["settings"]["text"].get("like")
    if like and Path(like, SETTINGS_FILE).is_file():
        habits = SETTINGS.read(Path(like, SETTINGS_FILE)).get("habits", habits)
    files = data.source("train"), data.references("train")[0]
    if not all(path.is_file() for path in files):
        return habits
    stride, language = -(-data.counts("train")["pairs"] // _SAMPLE), data.pipeline.language
    held_by, sample = Counter[str](), []
    for i, pair in enumerate(zip(*map(LineReader().lines, files), strict=True)):
        held_by.update(set(recorded_words(" ".join(pair))))
        if i % stride == 0:
            sample.append(pair)
    counts, limits = Counter(habits["counts"]), habits["limits"]
    wordings = [[Wording(text, language, tokenised=False) for text in pair] for pair in sample]
    for source, target in wordings:
        counts.update(_span_fates(source.text, target.text, held_by))
        counts.update(_value_fates(source.text, target))
        counts.update(_traits(source, target, language))
    if len(sample) >= _FEWEST_PAIRS:
        for name, (measure, _, _) in MEASURES.items():
            usual = paragraphs.quantile([measure(*pair) for pair in wordings], 0.99)
            limits[name] = max(round(usual, 3), limits.get(name, 0))
    hashes = _split(habits["words"]).union(map(_hash, held_by))
    return StoredHabits(counts=dict(counts), limits=limits, words="".join(sorted(hashes)))


def _span_fates(source: str, target: str, held_by: Counter[str]) -> Iterator[str]:
    """A word that only one pair holds stands for the words that the model will not have seen."""
    spans = [(kind_of(source, span), span) for span in find_spans(source)]
    spans += [(k, s) for k, s in plain_words(source) if held_by[source[s.start : s.stop]] == 1]
    for kind, span in spans:
        if times_held(target.lower(), source[span.start : span.stop].lower(), span.kind):
            yield f"{kind} kept"
        else:
            yield f"{kind} {'dropped' if _is_dropped(source, span, target) else 'changed'}"


def _value_fates(source: str, target: Wording) -> Iterator[str]:
    for span in find_spans(source):
        if span.kind == "number":
            is_kept = Wording(source[span.start : span.stop]).numbers <= values_in(target)
            for kind in _value_kinds(source, span):
                yield f"{kind} {'kept' if is_kept else 'changed'}"


def _is_dropped(source: str, span: Span, target: str) -> bool:
    """Whether the target has under half as many words as the stretch of source around the span."""
    before, after, written = (
        WORD.findall(text.lower()) for text in (source[: span.start], source[span.stop :], target)
    )
    edits = SequenceMatcher(None, [*before, "", *after], written, False).get_opcodes()
    return any(i <= len(before) < j and 2 * (m - k) < j - i for _, i, j, k, m in edits)


def _traits(source: Wording, target: Wording, language: str) -> Iterator[str]:
    def fate(is_kept: bool) -> Fate:
        return "kept" if is_kept else "changed"

    yield "pairs"
    for side, text in (("source", source.text), ("target", target.text)):
        if text != text.lower():
            yield f"cased {side}"
    if case := case_of(source.text):
        yield f"{case} source"
    yield from (f"space before {mark} {fate(spaced)}" for mark, spaced in spacings(source.text))
    polarity = "negation" if source.negations else "affirmation"
    yield f"{polarity} {fate(bool(source.negations) == bool(target.negations))}"
    if marks := paragraphs.leading_marks(source.text):
        yield f"leading marks {fate(target.text.startswith(marks))}"
    if (count := len(paragraphs.split_sentences(source.text, language))) > 1:
        yield f"sentences {fate(len(paragraphs.split_sentences(target.text, language)) >= count)}"
