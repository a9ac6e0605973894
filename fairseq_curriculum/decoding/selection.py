"""Choosing among a beam's hypotheses: what is refused, what is flagged, and the order."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from fairseq_curriculum.decoding.damage import DROPS_TEXT, LOOPS, damage
from fairseq_curriculum.decoding.engines.engine import Hypothesis, Tokens
from fairseq_curriculum.decoding.glossary import holds
from fairseq_curriculum.decoding.sources import Source, SourceReader
from fairseq_curriculum.decoding.values import values_in
from fairseq_curriculum.decoding.verbatim.restoring import Restored, restore
from fairseq_curriculum.decoding.verbatim.unseen import garbles
from fairseq_curriculum.text.languages import is_english
from fairseq_curriculum.text.words import Wording, change

UNFINISHED, LOSES_VERBATIM, UNFAITHFUL = "unfinished", "loses-verbatim", "unfaithful"
_BROKEN = "\ufffd"  # what bytes that spell no character are read as
# Penalties. A span that the model placed itself is better than one that was put back. From WRONG
# on a candidate is never given, and below ASTRAY a wider search may find a better one.
_MENDED, _DULL, WRONG, ASTRAY = 1, 2, 4, 8
FAULTS = {
    UNFINISHED: "the output reached the length limit",
    LOOPS: "the output runs on or repeats itself",
    DROPS_TEXT: "the output drops far more than the training pairs do",
    LOSES_VERBATIM: "the output lacks an address, a number, a rare word or a glossary's term",
    "loses-number": "the output lacks a number",
    "loses-negation": "the output lacks a negation",
    "adds-negation": "the output adds a negation",
}


@dataclass(frozen=True)
class Paraphrase:
    """`score` is the mean log-probability of a token, or None where no model wrote it."""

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
    fault: str | None
    """The flag for which it cannot be given."""
    doubtful: bool = False
    """The verdict of `--faithful`."""


def rank(
    reader: SourceReader, sources: Mapping[int, Source], found: Mapping[int, list[Hypothesis]]
) -> dict[int, Iterator[Candidate]]:
    """For each source, the distinct candidates among what was found, best first."""
    beams = {i: found[i] for i in sources}
    if not reader.options.sample:  # the likeliest of the draws would be no more varied
        beams |= _best_first(reader, sources, {i: b for i, b in beams.items() if len(b) > 1})
    return {i: _candidates(reader, source, beams[i]) for i, source in sources.items()}


def _candidates(
    reader: SourceReader, source: Source, beam: Iterable[Hypothesis]
) -> Iterator[Candidate]:
    """Lazily: detokenising costs more than all the checks."""
    judged: Iterable[Candidate] = filter(None, (_judge(reader, source, h) for h in beam))
    if source.is_long:  # the model is out of its depth, so its other candidates are no safer
        judged = list(judged)
        judged = [candidate for candidate in judged if candidate.penalty >= ASTRAY] or judged
    seen = set()
    for candidate in _by_penalty(judged):
        if candidate.identity not in seen:
            seen.add(candidate.identity)
            candidate.text = candidate.text or reader.pipeline.decode(" ".join(candidate.tokens))
            yield candidate


def _best_first(
    reader: SourceReader, sources: Mapping[int, Source], beams: dict[int, list[Hypothesis]]
) -> dict[int, list[Hypothesis]]:
    """By log-probability over length to the power of the penalty, as with fairseq's `--lenpen`."""
    beams = {i: sorted(beam, key=lambda one: -one.score) for i, beam in beams.items()}
    weight, penalty = reader.options.lm_weight or 0, reader.options.length_penalty or 0
    gains: Iterable[list[float]] = ([0] * len(beam) for beam in beams.values())
    if weight and beams:
        join = reader.pipeline.join
        texts = [(sources[i].style, [join(one.tokens) for one in b]) for i, b in beams.items()]
        gains = reader.vocabulary.language_model.gains(texts)

    def cost(scored: tuple[Hypothesis, float]) -> float:
        one, gain = scored
        size = len(one.tokens) + 1
        return -(one.score * size + weight * gain) / math.pow(size, penalty)

    return {
        i: [one for one, _ in sorted(zip(beam, own, strict=True), key=cost)]
        for (i, beam), own in zip(beams.items(), gains, strict=True)
    }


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
    pipeline, rewriting, tokens = reader.pipeline, reader.options.rewriting, hypothesis.tokens
    text, restored = pipeline.join(tokens), Restored("")
    if source.masked and any(map(str.isalnum, text)):
        written, english = pipeline.decode(" ".join(tokens)), is_english(pipeline.language)
        restored = restore(source.masked, written, rewriting=rewriting, english=english)
        text = " ".join(pipeline.tokenize(restored.text))
    wording = reader.wording(text)
    if _is_refused(reader, source, wording):
        return None
    found = flags(source.wording, wording)
    astray = [] if hypothesis.finished else [UNFINISHED]
    # From a sentence that is too long for it, a model drops text by mistake.
    limits = reader.habits.limits | ({"shortening": 0} if source.is_long else {})
    astray += damage(source.wording, wording, limits, rewriting=rewriting)
    wrong = [flag for flag in found if _changes_meaning(reader, flag, wording)]
    if source.values and not source.values <= values_in(wording):
        found = tuple(dict.fromkeys([*found, "loses-number"]))
        wrong.append("loses-number")
    if any(garbles(source.text, text, word) for word in source.unseen):
        restored = restored._replace(lost=True, meant=False)
    if source.terms:
        written = restored.text or pipeline.decode(" ".join(tokens))
        if not holds(written, source.term_texts):
            restored = restored._replace(lost=True, meant=False)
    if restored.lost:
        found += (LOSES_VERBATIM,)
        wrong += [] if restored.meant else [LOSES_VERBATIM]
    penalty = ASTRAY if astray else WRONG if wrong else 0
    penalty += _DULL if "only-drops-words" in found and not rewriting else 0
    penalty += _MENDED if restored.mended else 0
    identity = text.replace(" ", "") if rewriting else wording.letters
    fault = next(iter(astray + wrong), None)
    return Candidate(tokens, identity, restored.text, hypothesis.score, found, penalty, fault)


def _changes_meaning(reader: SourceReader, flag: str, wording: Wording) -> bool:
    """As against doing what the model was trained to do."""
    share = reader.habits.share
    if reader.options.rewriting:
        is_lost = flag == "loses-negation" and not wording.negations
        return is_lost and share("negation", "kept") >= 0.95
    kind = "negation" if flag == "loses-negation" else "affirmation"
    return flag == "loses-number" or (flag in FAULTS and share(kind, "changed") < 0.8)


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
