"""Choosing among a beam's hypotheses: what is refused, what is flagged, and the order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from fairseq_curriculum.decoding.engines.engine import Hypothesis
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.sources import Source, SourceReader
from fairseq_curriculum.decoding.verbatim.restoring import Restored, restore
from fairseq_curriculum.text.words import Wording, change, delimited

UNFINISHED, LOSES_VERBATIM, UNFAITHFUL = "unfinished", "loses-verbatim", "unfaithful"
_BROKEN = "\ufffd"  # what bytes that spell no character are read as
# In paraphrase mode. A changed meaning is worse than a dull paraphrase.
_PENALTIES = {"only-drops-words": 2, "loses-number": 4, "loses-negation": 4, "adds-negation": 4}
# In both modes. A span that the model placed itself is better than one that was put back.
_MENDED, _CUT_SHORT, _SPAN_LOST = 1, 16, 32


@dataclass(frozen=True)
class Paraphrase:
    """`score` is the mean log-probability of a token, or None for a source passed through."""

    text: str
    score: float | None
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    """A line as it was given, and its paraphrases, best first. A blank line has none."""

    source: str
    paraphrases: tuple[Paraphrase, ...]

    @property
    def texts(self) -> list[str]:
        return [paraphrase.text for paraphrase in self.paraphrases]


def flags(source: Wording, candidate: Wording) -> tuple[str, ...]:
    found = {
        "only-drops-words": candidate.only_drops_words_of(source),
        "loses-number": candidate.loses_number_of(source),
        "loses-negation": candidate.negations < source.negations,
        "adds-negation": candidate.negations > 0 and not source.negations,
    }
    return tuple(flag for flag, holds in found.items() if holds)


@dataclass(frozen=True)
class Candidate:
    """A paraphrase that may be chosen. `doubtful` is the verdict of `--faithful`."""

    text: str
    score: float
    flags: tuple[str, ...]
    penalty: int
    doubtful: bool = False

    @property
    def is_broken(self) -> bool:
        return self.penalty >= _CUT_SHORT

    @property
    def loses_span(self) -> bool:
        return self.penalty >= _SPAN_LOST

    @property
    def paraphrase(self) -> Paraphrase:
        return Paraphrase(self.text, self.score, self.flags)


_Judged = tuple[str, Hypothesis, Candidate]
"""What makes two candidates the same, and a candidate whose text may be yet to be decoded."""


class Selector:
    def __init__(self, reader: SourceReader, options: CallOptions) -> None:
        self._reader, self._options = reader, options
        self._paraphrasing = options.mode == "paraphrase"
        self.avoided = tuple(map(reader.normalised, options.avoid))

    def choose(self, source: Source, hypotheses: Iterable[Hypothesis]) -> tuple[Paraphrase, ...]:
        """At most n."""
        return tuple(c.paraphrase for c in islice(self.rank(source, hypotheses), self._options.n))

    def rank(self, source: Source, hypotheses: Iterable[Hypothesis]) -> Iterator[Candidate]:
        """Distinct candidates, best first. Lazily: detokenising costs more than all the checks."""
        seen = set()
        for identity, hypothesis, candidate in self._by_penalty(source, hypotheses):
            if identity not in seen:
                seen.add(identity)
                yield replace(candidate, text=candidate.text or self._decode(hypothesis))

    def _by_penalty(self, source: Source, hypotheses: Iterable[Hypothesis]) -> Iterator[_Judged]:
        if not self._options.sample:  # the likeliest of the draws would be no more varied
            hypotheses = sorted(hypotheses, key=lambda item: -item.score)
        faulty = []
        for judged in filter(None, (self._judge(source, h) for h in hypotheses)):
            if judged[2].penalty:
                faulty.append(judged)
            else:
                yield judged
        yield from sorted(faulty, key=lambda judged: judged[2].penalty)

    def _decode(self, hypothesis: Hypothesis) -> str:
        return self._reader.pipeline.decode(" ".join(hypothesis.tokens))

    def _judge(self, source: Source, hypothesis: Hypothesis) -> _Judged | None:
        pipeline, restored = self._reader.pipeline, Restored("")
        text = pipeline.join(hypothesis.tokens)
        if source.masked and any(map(str.isalnum, text)):
            written = self._decode(hypothesis)
            restored = restore(source.masked, written, rewriting=not self._paraphrasing)
            text = " ".join(pipeline.tokenize(restored.text))
        wording = self._reader.wording(text)
        if not self._allowed(source, wording):
            return None
        found = flags(source.wording, wording)
        penalty = sum(map(_PENALTIES.__getitem__, found)) * self._paraphrasing
        penalty += _MENDED * restored.mended
        if restored.lost:
            found += (LOSES_VERBATIM,)
            penalty += _SPAN_LOST * (not restored.meant)
        if len(hypothesis.tokens) >= source.max_length:
            found += (UNFINISHED,)
            penalty += _CUT_SHORT
        identity = wording.letters if self._paraphrasing else text.replace(" ", "")
        return identity, hypothesis, Candidate(restored.text, hypothesis.score, found, penalty)

    def _allowed(self, source: Source, wording: Wording) -> bool:
        least = self._options.min_change
        if not wording.words or (self._paraphrasing and wording.letters == source.wording.letters):
            return False
        if _BROKEN in wording.text and _BROKEN not in source.wording.text:
            return False
        if least and change(source.wording.words, wording.words) < least:
            return False
        if not (self.avoided or source.kept):
            return True
        # The search has seen to both, but the promise is about the text.
        text = delimited(wording.text)
        return not any(phrase in text for phrase in self.avoided) and all(
            self._reader.normalised(phrase) in text for phrase in source.kept
        )
