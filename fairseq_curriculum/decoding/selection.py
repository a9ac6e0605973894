"""Choosing among a beam's hypotheses: what is refused, what is flagged, and the order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fairseq_curriculum.decoding.engines.engine import Hypothesis
from fairseq_curriculum.decoding.options import Options
from fairseq_curriculum.decoding.sources import Source, SourceReader
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.words import Wording, change, delimited

UNFINISHED = "unfinished"
_BROKEN = "\ufffd"  # what bytes that spell no character are read as
# A changed meaning is worse than a dull paraphrase, and half a sentence is worse than either.
_PENALTIES = {
    "only-drops-words": 1, "loses-number": 2, "loses-negation": 2, "adds-negation": 2,
    UNFINISHED: 8,
}  # fmt: skip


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


class _Candidate(NamedTuple):
    penalty: int
    hypothesis: Hypothesis
    flags: tuple[str, ...]
    identity: str


class Selector:
    def __init__(self, reader: SourceReader, options: Options) -> None:
        self._reader, self._options = reader, options
        self._paraphrasing = options.mode == "paraphrase"
        self.avoided = tuple(map(reader.normalised, options.avoid))

    def choose(self, source: Source, hypotheses: Iterable[Hypothesis]) -> tuple[Paraphrase, ...]:
        """At most n. Only these are detokenised, which costs more than all the checks."""
        pipeline, n = self._reader.pipeline, self._options.n
        candidates, faultless = [], set()
        for hypothesis in sorted(hypotheses, key=lambda item: -item.score):
            if candidate := self._judge(source, hypothesis, pipeline):
                candidates.append(candidate)
                if not candidate.penalty:
                    faultless.add(candidate.identity)
                    if len(faultless) == n:
                        break
        chosen: dict[str, Paraphrase] = {}
        for _, hypothesis, found, identity in sorted(candidates, key=lambda item: item.penalty):
            if len(chosen) < n and identity not in chosen:
                text = pipeline.decode(" ".join(hypothesis.tokens))
                chosen[identity] = Paraphrase(text, hypothesis.score, found)
        return tuple(chosen.values())

    def _judge(
        self, source: Source, hypothesis: Hypothesis, pipeline: TextPipeline
    ) -> _Candidate | None:
        text = pipeline.join(hypothesis.tokens)
        wording = self._reader.wording(text)
        if not self._allowed(source, wording):
            return None
        found = flags(source.wording, wording)
        if len(hypothesis.tokens) >= source.max_length:
            found += (UNFINISHED,)
        penalty = sum(_PENALTIES[f] for f in found if self._paraphrasing or f == UNFINISHED)
        identity = wording.letters if self._paraphrasing else text.replace(" ", "")
        return _Candidate(penalty, hypothesis, found, identity)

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
