"""The warnings of one call: few enough to be read, however long the input."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from fairseq_curriculum.decoding.habits import recorded_words
from fairseq_curriculum.decoding.sources import Source, SourceReader
from fairseq_curriculum.text.words import delimited, words_of

logger = logging.getLogger(__name__)

_LINES_NAMED, _FREQUENT = 4, 10
_UNKNOWN_SHARE, _SPELT_SHARE = 0.05, 0.3


class Notices:
    """Without `name_lines` the input is held-out data, which the user cannot mend: only the
    totals of frequent problems are given, and not as warnings.
    """

    def __init__(self, reader: SourceReader, *, name_lines: bool) -> None:
        self._vocabulary, self._name_lines = reader.vocabulary, name_lines
        self._problems: Counter[str] = Counter()
        self._first: dict[str, int] = {}
        self._latest: dict[str, int] = {}
        self._unmet = reader.constraints.phrases
        self._warned_of_words = False
        for phrase in reader.options.avoid:
            if re.search(r"[^\W\d], ?[^\W\d]", phrase):
                logger.warning(
                    f"warning: --avoid {phrase!r} is taken as one phrase; for several words, "
                    "give --avoid for each"
                )

    def line(self, number: int, problem: str) -> None:
        if self._latest.get(problem) == number:  # another of the line's sentences
            return
        self._first.setdefault(problem, number)
        self._latest[problem] = number
        self._problems[problem] += 1
        if self._name_lines and self._problems.total() <= _LINES_NAMED:
            logger.warning(f"warning: line {number}: {problem}")

    def chunk(self, sources: Sequence[Source]) -> None:
        if self._unmet:
            text = "\n".join(delimited(source.wording.text) for source in sources)
            self._unmet = {form: phrase for form, phrase in self._unmet.items() if form not in text}
        if self._name_lines and not self._warned_of_words:
            self._check_words(sources)

    def finish(self) -> None:
        problems, total = self._problems.most_common(), self._problems.total()
        if not self._name_lines:
            for problem, count in (item for item in problems if item[1] > _FREQUENT):
                logger.info(f"{count:,} lines: {problem}")
        elif total > _LINES_NAMED:
            each = (f"\n  {n:,}, from line {self._first[what]}: {what}" for what, n in problems)
            logger.warning(f"warning: {total:,} problems in all:{''.join(each)}")
        for phrase in self._unmet.values():
            logger.warning(f"warning: --keep {phrase!r} had no effect: no source holds it")

    def _is_new(self, text: str) -> bool:
        """Whether it holds a word that the training pairs did not."""
        words = (word for word in recorded_words(text) if not word.isdecimal())
        return not all(map(self._vocabulary.habits.knows, words))

    def _check_words(self, sources: Sequence[Source]) -> None:
        known, pipeline = self._vocabulary.readable, self._vocabulary.pipeline
        words = [word for source in sources for word in source.words]
        hidden = [word for s in sources if s.masked for word in s.masked.unknown]
        unknown = [w for w, pieces in words if not known.issuperset(pieces) and words_of(w)]
        # BPE knows every letter, so a foreign word shows itself by falling into tiny pieces.
        spelt = []
        if pipeline.learnt_from_pairs and self._vocabulary.habits.recorded:
            spelt = [word for word, pieces in words if len(pieces) > max(2, len(word) / 2)]
        for some, share in ((hidden + unknown, _UNKNOWN_SHARE), (spelt, _SPELT_SHARE)):
            odd = list(filter(self._is_new, some))
            total = max(len(words), len(odd))
            if len(odd) > share * total:
                examples = ", ".join(repr(word[:30]) for word, _ in Counter(odd).most_common(3))
                copied = hidden and some is not spelt
                logger.warning(
                    f"warning: {len(odd):,} of {total:,} words ({len(odd) / total:.0%}) are "
                    f"unknown to the model, such as {examples}; "
                    f"{'they are copied unchanged' if copied else 'expect poor output'}. Check "
                    "that the text is of the language and kind that the model was trained on"
                )
                self._warned_of_words = True
                return
