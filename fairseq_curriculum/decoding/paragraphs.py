"""Lines of several sentences: when they are split, and how their paraphrases are joined."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from statistics import fmean

from fairseq_curriculum.decoding.folder import UsualSource
from fairseq_curriculum.decoding.selection import Paraphrase
from fairseq_curriculum.text.scripts import ends_sentence
from fairseq_curriculum.text.sentences import split_sentences

UNRECORDED = UsualSource(characters=120, sentences=1)
"""For a folder that does not say how long its training sources were."""
_USUAL_SHARE, _COMMON_SHARE = 0.99, 0.75


def usual_source(sources: Iterable[str], language: str) -> UsualSource:
    """The lengths that 99% of the sources do not exceed: one stray paragraph teaches nothing."""
    characters, sentences = Counter[int](), Counter[int]()
    for source in sources:
        characters[len(source)] += 1
        sentences[len(split_sentences(source, language))] += 1
    return UsualSource(
        characters=_usual(characters),
        sentences=_usual(sentences),
        common_sentences=_usual(sentences, _COMMON_SHARE),
    )


def _usual(counts: Counter[int], share: float = _USUAL_SHARE) -> int:
    lengths, enough = sorted(counts), share * counts.total()
    covered = accumulate(counts[length] for length in lengths)
    return next((n for n, total in zip(lengths, covered, strict=True) if total >= enough), 0)


def is_longer(sentences: Sequence[str], usual: UsualSource, *, rewriting: bool) -> bool:
    """A model that seldom saw two sentences makes one of them, which only a rewrite may do."""
    most = usual["sentences"] if rewriting else usual.get("common_sentences", 1)
    return len(sentences) > most or sum(map(len, sentences)) > usual["characters"]


def join(sentences: Sequence[str], found: Sequence[Sequence[Paraphrase]]) -> tuple[Paraphrase, ...]:
    """The k-th paraphrase of the line holds each sentence's k-th, or its best if it has no more."""
    joined: dict[str, Paraphrase] = {}
    for k in range(max(map(len, found))):
        parts = [some[k if k < len(some) else 0] for some in found]
        texts = [_closed(p.text, sentence) for p, sentence in zip(parts, sentences, strict=True)]
        text = "".join([*texts[:-1], parts[-1].text])
        scores = [part.score for part in parts if part.score is not None]
        flags = tuple(dict.fromkeys(flag for part in parts for flag in part.flags))
        joined.setdefault(text, Paraphrase(text, fmean(scores) if scores else None, flags))
    return tuple(joined.values())


def _closed(text: str, sentence: str) -> str:
    """With the space that followed the sentence, and its closing mark if the model wrote none."""
    bare = sentence.rstrip()
    if text[-1].isalnum() and ends_sentence(bare):
        text += next(mark for mark in reversed(bare) if ends_sentence(mark))
    return text + sentence[len(bare) :]
