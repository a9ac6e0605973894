"""Choosing among a beam's hypotheses: what is refused, what is flagged, and the order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fairseq_curriculum.decoding.engines.engine import Hypothesis, Tokens
from fairseq_curriculum.decoding.sources import Source, SourceReader
from fairseq_curriculum.decoding.verbatim.restoring import Restored, restore
from fairseq_curriculum.text.words import Wording, change

UNFINISHED, LOSES_VERBATIM, UNFAITHFUL = "unfinished", "loses-verbatim", "unfaithful"
_BROKEN = "\ufffd"  # what bytes that spell no character are read as
# In paraphrase mode. A changed meaning is worse than a dull paraphrase.
_PENALTIES = {"only-drops-words": 2, "loses-number": 4, "loses-negation": 4, "adds-negation": 4}
# In both modes. A span that the model placed itself is better than one that was put back.
_MENDED, CUT_SHORT, SPAN_LOST = 1, 16, 32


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


@dataclass
class Candidate:
    """A hypothesis that may be chosen. Two with the same `identity` count as one."""

    tokens: Tokens
    identity: str
    text: str
    score: float
    flags: tuple[str, ...]
    penalty: int
    doubtful: bool = False
    """The verdict of `--faithful`."""


def rank(reader: SourceReader, source: Source, beam: Iterable[Hypothesis]) -> Iterator[Candidate]:
    """Distinct candidates, best first. Lazily: detokenising costs more than all the checks."""
    if not reader.options.sample:  # the likeliest of the draws would be no more varied
        beam = sorted(beam, key=lambda hypothesis: -hypothesis.score)
    seen = set()
    for candidate in _by_penalty(filter(None, (_judge(reader, source, h) for h in beam))):
        if candidate.identity not in seen:
            seen.add(candidate.identity)
            candidate.text = candidate.text or reader.pipeline.decode(" ".join(candidate.tokens))
            yield candidate


def _by_penalty(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """A stable sort that reads no further than it must."""
    faulty = []
    for candidate in candidates:
        if candidate.penalty:
            faulty.append(candidate)
        else:
            yield candidate
    yield from sorted(faulty, key=lambda candidate: candidate.penalty)


def _judge(reader: SourceReader, source: Source, hypothesis: Hypothesis) -> Candidate | None:
    """Its text is left empty unless spans had to be put back."""
    pipeline, rewriting, (tokens, score, _) = reader.pipeline, reader.options.rewriting, hypothesis
    text, restored = pipeline.join(tokens), Restored("")
    if source.masked and any(map(str.isalnum, text)):
        restored = restore(source.masked, pipeline.decode(" ".join(tokens)), rewriting=rewriting)
        text = " ".join(pipeline.tokenize(restored.text))
    wording = reader.wording(text)
    if _is_refused(reader, source, wording):
        return None
    found = flags(source.wording, wording)
    penalty = 0 if rewriting else sum(_PENALTIES[flag] for flag in found)
    penalty += _MENDED if restored.mended else 0
    if restored.lost:
        found += (LOSES_VERBATIM,)
        penalty += 0 if restored.meant else SPAN_LOST
    if len(tokens) >= source.max_length:
        found += (UNFINISHED,)
        penalty += CUT_SHORT
    identity = text.replace(" ", "") if rewriting else wording.letters
    return Candidate(tokens, identity, restored.text, score, found, penalty)


def _is_refused(reader: SourceReader, source: Source, wording: Wording) -> bool:
    least = reader.options.min_change
    return (
        not wording.words
        or (wording.letters == source.wording.letters and not reader.options.rewriting)
        or (_BROKEN in wording.text and _BROKEN not in source.wording.text)
        or (least > 0 and change(source.wording.words, wording.words) < least)
        # The search has seen to these, but the promise is about the text.
        or not reader.constraints.are_met(wording.text, source.kept)
    )
