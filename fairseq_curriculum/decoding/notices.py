"""The warnings of one call: few enough to be read, however long the input."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.sources import Source, SourceReader
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED
from fairseq_curriculum.text.symbols import RESERVED
from fairseq_curriculum.text.words import delimited, words_of

logger = logging.getLogger(__name__)

_LINES_NAMED = 10
_UNKNOWN_SHARE, _SPELT_SHARE = 0.05, 0.3


class Notices:
    def __init__(self, reader: SourceReader, options: CallOptions, name_lines: bool) -> None:
        self._reader, self._name_lines = reader, name_lines
        self._problems: Counter[str] = Counter()
        self._unmet = {phrase: reader.normalised(phrase) for phrase in options.keep}
        self._warned_of_words = False
        for phrase in options.avoid:
            if re.search(r"[^\W\d], ?[^\W\d]", phrase):
                logger.warning(
                    f"warning: --avoid {phrase!r} is taken as one phrase; for several words, "
                    "give --avoid for each"
                )

    def line(self, number: int, problem: str) -> None:
        self._problems[problem] += 1
        if self._name_lines and self._problems[problem] <= _LINES_NAMED:
            logger.warning(f"warning: line {number}: {problem}")

    def chunk(self, sources: Sequence[Source]) -> None:
        if self._unmet:
            text = "\n".join(delimited(source.wording.text) for source in sources)
            self._unmet = {phrase: form for phrase, form in self._unmet.items() if form not in text}
        if not self._warned_of_words:
            self._check_words(sources)

    def finish(self) -> None:
        for problem, count in self._problems.items():
            if count > _LINES_NAMED:
                logger.warning(f"warning: {count:,} lines in all: {problem}")
        for phrase in self._unmet:
            logger.warning(f"warning: --keep {phrase!r} had no effect: no source holds it")

    def _check_words(self, sources: Sequence[Source]) -> None:
        known, pipeline = self._reader.source_ids.keys() - RESERVED, self._reader.pipeline
        words = [pair for s in sources for pair in zip(s.words, s.pieces, strict=True)]
        hidden = [word for s in sources if s.masked for word in s.masked.unknown]
        unknown = [w for w, pieces in words if words_of(w) and not known.issuperset(pieces)]
        # BPE knows every letter, so a foreign word shows itself by falling into tiny pieces. A
        # pretrained model's pieces were not learnt from its pairs, and some are single bytes.
        spelt = [word for word, pieces in words if len(pieces) > max(2, len(word) / 2)]
        spelt *= pipeline.tokenizer != PRETRAINED
        for odd, share in ((hidden + unknown, _UNKNOWN_SHARE), (spelt, _SPELT_SHARE)):
            total = max(len(words), len(odd))
            if len(odd) > share * total:
                examples = ", ".join(repr(word[:30]) for word, _ in Counter(odd).most_common(3))
                copied = hidden and odd is not spelt
                logger.warning(
                    f"warning: {len(odd):,} of {total:,} words ({len(odd) / total:.0%}) are "
                    f"unknown to the model, such as {examples}; "
                    f"{'they are copied unchanged' if copied else 'expect poor output'}. Check "
                    "that the text is of the language and kind that the model was trained on"
                )
                self._warned_of_words = True
                return
