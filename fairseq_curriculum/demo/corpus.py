"""A synthetic informal-to-formal corpus. It shows the mechanics, and says nothing of quality."""

import random

# Each choice is "formal" or "formal|informal|informal...".
_OPENERS = [
    "I think|i reckon|imo", "In my opinion,|imho|if u ask me", "To be honest,|tbh|honestly",
    "By the way,|btw", "I am sure that|i bet", "Perhaps|maybe|mayb", "Unfortunately,|sadly|ugh",
]  # fmt: skip
_SUBJECTS = [
    "my mother|my mom|ma", "my father|my dad|pops", "your friend|ur buddy|your pal",
    "that man|that guy|that dude", "the child|the kid", "my brother|my bro", "your sister|ur sis",
    "the doctor|the doc", "the professor|the prof", "the singer", "our neighbour", "the teacher",
]  # fmt: skip
_MODALS = [
    "is going to|is gonna|gonna", "wants to|wanna", "has to|gotta", "will not|wont|aint gonna",
    "cannot|cant", "should|oughta|shud", "does not want to|doesnt wanna", "will", "might",
]  # fmt: skip
_VERBS = [
    "purchase|buy|grab", "look at|check out", "repair|fix", "discard|toss|get rid of",
    "discuss|talk about|chat abt", "sell", "borrow", "return|give back", "find", "select|pick",
]  # fmt: skip
_QUALITIES = [
    "excellent|awesome|gr8", "terrible|lousy|crummy", "expensive|pricey", "very large|huge",
    "unusual|weird", "old", "new", "red", "small|lil", "famous",
]  # fmt: skip
_OBJECTS = [
    "television|tv|telly", "photograph|pic", "film|flick", "bicycle|bike", "telephone|phone",
    "refrigerator|fridge", "magazine|mag", "guitar", "book", "album", "car|ride", "jacket",
]  # fmt: skip
_TIMES = [
    "tonight|2nite", "tomorrow|tmrw", "as soon as possible|asap", "at the moment|atm|rn",
    "today|2day", "later|l8r", "this weekend|this wknd", "on Monday|on monday", "in June|in june",
]  # fmt: skip
_LINKS = ["because|cuz|coz", "although|tho", "and|n", "but", "before|b4"]
_ENDINGS = [".|!!!|lol|haha|...|omg"]


def _pair(rng: random.Random) -> tuple[str, str]:
    clause = [_SUBJECTS, _MODALS, _VERBS, ["the|da"], _QUALITIES, _OBJECTS, _TIMES]
    slots = [_OPENERS, *clause, *([_LINKS, *clause] if rng.random() < 0.3 else []), _ENDINGS]
    # How careless the writer is decides the edit distance, from none to nearly every word.
    carelessness = rng.random() ** 0.6
    informal, formal = [], []
    for slot in slots:
        if slot in (_QUALITIES, _TIMES) and rng.random() < 0.4:
            continue
        proper, *casual = rng.choice(slot).split("|")
        formal.append(proper)
        informal.append(rng.choice(casual) if casual and rng.random() < carelessness else proper)
    source, target = (" ".join(words).replace(" .", ".") for words in (informal, formal))
    return source, target


def synthetic_pairs(count: int, *, seed: int = 1) -> list[tuple[str, str]]:
    """(informal, formal) pairs, no two with the same formal sentence."""
    rng = random.Random(seed)
    informal_of: dict[str, str] = {}
    while len(informal_of) < count:
        informal, formal = _pair(rng)
        informal_of[formal] = informal
    return [(informal, formal) for formal, informal in informal_of.items()]
