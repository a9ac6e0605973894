"""What a column's name says: whether it holds sources or targets."""

import re
from collections.abc import Sequence

from fairseq_curriculum.tables.table import plain_name

# The first that fits counts: beside `text` and `paraphrase`, `source` is where the text is from.
_USUAL_PAIRS = [
    pair.split()
    for pair in (
        "user assistant", "source target", "src tgt", "src trg", "sentence1 sentence2",
        "question1 question2", "text1 text2", "texta textb", "sentencea sentenceb", "sent1 sent2",
        "s1 s2", "input output", "input target", "inputtext targettext", "sourcetext targettext",
        "src ref", "original paraphrase", "sentence paraphrase", "text paraphrase",
        "informal formal", "complex simple", "text paraphrases", "sentence paraphrases",
        "source reference", "source paraphrase", "source paraphrases", "source references",
        "source targets",
    )
]  # fmt: skip
# Sources are below 0. A word for the role outweighs one for the quality: `input, original`.
_WORDS = {
    -2: "source src input prompt before",
    -1: "original orig old raw draft rough noisy dirty messy bad wrong incorrect erroneous error "
    "mistake misspelled misspelt typo ungrammatical broken corrupt corrupted garbled disfluent "
    "uncorrected unedited unnormalized unnormalised nonstandard informal casual colloquial slang "
    "complex difficult verbose toxic rude impolite offensive biased",
    0: "text sentence sent question utterance token word tweet",
    1: "new final gold reference ref neat clean cleaned good right correct corrected correction "
    "grammatical fix fixed repaired edited revised revision improved polished proofread rewrite "
    "rewritten paraphrase paraphrased rephrased normalized normalised norm standard fluent formal "
    "simple simplified simplification concise neutral polite detoxified",
    2: "target tgt trg output completion response after",
}
_SIDES = {
    word + ending: side
    for side, words in _WORDS.items()
    for word in words.split()
    for ending in ("", "s")
}


def name_words(name: str) -> list[str]:
    """Of `targetStyle`, `Target style` or `target_style`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def side(name: str) -> int:
    """Of two columns, the one with the lower number holds the sources."""
    return max((_SIDES.get(word, 0) for word in name_words(name)), key=abs, default=0)


def speaks_of_text(name: str) -> bool:
    return not _SIDES.keys().isdisjoint(name_words(name))


def is_of_notes(name: str) -> bool:
    return any(re.fullmatch(r"(note|comment|remark)s?", word) for word in name_words(name)[-1:])


def usual_pair(names: Sequence[str]) -> list[str]:
    """The source's and the target's name, if both are among `names` as corpora often spell them."""
    short = [name for name in names if len(name) < 100]
    found = {plain_name(part): name for name in short for part in (name.rpartition(".")[2], name)}
    return next(([found[a], found[b]] for a, b in _USUAL_PAIRS if a in found and b in found), [])


def telling_pair(names: Sequence[str]) -> list[str]:
    """Likewise, if just two names are of text, and their words tell the direction."""
    words = {name: name_words(name.rpartition(".")[2]) for name in names if len(name) < 100}
    pair = sorted((n for n in words if words[n] and _SIDES.keys() >= set(words[n])), key=side)
    return pair if len(pair) == 2 and side(pair[0]) <= 0 < side(pair[1]) else []
