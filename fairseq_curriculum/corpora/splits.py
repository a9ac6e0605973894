"""Splits that keep connected sentences together, and the overlap that remains."""

import hashlib
import random
import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fairseq_curriculum.corpora.examples import Drops, Example
from fairseq_curriculum.errors import UserError

METHODS = ("hash", "connected", "random")

Splits = dict[str, list[Example]]


@dataclass(frozen=True, kw_only=True)
class SplitPlan:
    """Sizes in pairs. None is all the rest for `train`, and the corpus's default for the others."""

    method: str = METHODS[0]
    train: int | None = None
    valid: int | None = None
    test: int | None = None
    seed: int = 1


def any_size(text: object) -> int:
    if not (number := re.fullmatch(r"(\d+(?:[,_]\d{3})*)(k?)", str(text).strip().lower())):
        raise ValueError("give a count such as 4000 or 50k")
    return int(number[1].replace(",", "")) * (1000 if number[2] else 1)


def positive_size(text: object) -> int:
    if not any_size(text):
        raise ValueError("give at least 1")
    return any_size(text)


def default_size(total: int) -> int:
    """A twentieth of the corpus, from 1 to 2,000."""
    return min(2000, max(1, total // 20))


def default_share(total: int) -> float:
    """Like `default_size`, but a tenth, up to 100 pairs, of a small corpus. It never grows."""
    return max(min(0.1, 100 / total), min(0.05, 2000 / total))


def sentence_key(sentence: str) -> str:
    """Sentences that differ only in case, spaces or final punctuation count as the same."""
    return sentence.casefold().replace(" ", "").rstrip(".?!") or sentence


def pair_keys(examples: Iterable[Example]) -> set[tuple[str, str]]:
    return {(sentence_key(s), sentence_key(t)) for s, targets, _ in examples for t in targets}


def connected_groups(pairs: Sequence[Example]) -> list[list[int]]:
    """Indices of pairs, grouped so that no sentence occurs in two groups (union-find)."""
    parent = array("q", range(len(pairs)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first_pair_with: dict[str, int] = {}
    for index, (source, references, _) in enumerate(pairs):
        for text in (source, *references):
            other = first_pair_with.setdefault(sentence_key(text), index)
            if other != index:
                a, b = root(other), root(index)
                parent[max(a, b)] = min(a, b)
    del first_pair_with
    groups: dict[int, list[int]] = {}
    for index in range(len(pairs)):
        groups.setdefault(root(index), []).append(index)
    return list(groups.values())


def _hold_out(groups: list[list[int]], size: int) -> list[int]:
    """Takes `size` pairs out of `groups`, or as many as whole groups allow.

    Small groups go first, lest one much-asked question make up a test set. If the last places
    can be filled only with part of a group, the rest of that group is used nowhere.
    """
    taken: list[int] = []
    for limit in (max(10, size // 20), size):
        for group in groups:
            if len(taken) == size:
                return taken
            if len(group) <= min(limit, size - len(taken)):
                taken += group
                group.clear()
    left = [group for group in groups if group]
    if len(left) > 1 and len(taken) < size and len(last := min(left, key=len)) <= max(100, size):
        taken += last[: size - len(taken)]
        last.clear()
    return taken


def _by_hash(
    pairs: Sequence[Example], groups: list[list[int]], plan: SplitPlan
) -> dict[str, list[int]]:
    """Each source has a place from 0 to 1. A group is held out if all its sources lie at one end.

    Rows that are added to a file move no place and widen neither end, so a pair that was trained on
    is not held out later. Where the ends hold far too few, or a size is given, the nearest go.
    """

    def place(index: int) -> float:
        text = f"{plan.seed} {sentence_key(pairs[index].source)}".encode(errors="replace")
        return int.from_bytes(hashlib.sha256(text).digest()[:8]) / 2**64

    places, share = list(map(place, range(len(pairs)))), default_share(len(pairs))
    chosen = {}
    for name, size, end in (("test", plan.test, 0), ("valid", plan.valid, 1)):
        nearest = sorted((max(abs(places[i] - end) for i in g), g) for g in groups if g)
        band = [group for distance, group in nearest if distance < share]
        count, usual = sum(map(len, band)), share * len(pairs)
        if size is None and count and usual / 5 <= count + 1 <= 5 * usual + 5:
            chosen[name] = [index for group in band for index in group]
            for group in band:
                group.clear()
        else:
            size = default_size(len(pairs)) if size is None else size
            chosen[name] = _hold_out([group for _, group in nearest], size)
    return chosen


def split_pairs(
    pairs: Sequence[Example], plan: SplitPlan, drops: Drops, *, origin: object
) -> Splits:
    """Valid and test do not depend on the training size, and a smaller one is a subset."""
    given = {"test": plan.test, "valid": plan.valid}
    sizes = {name: default_size(len(pairs)) if n is None else n for name, n in given.items()}

    def too_few(available: int) -> UserError:
        return UserError(
            f"{origin} holds {available:,} usable pairs, too few for {plan.train or 1:,} "
            f"{'' if plan.train else 'or more '}in train, {sizes['valid']:,} in valid and "
            f"{sizes['test']:,} in test; lower --train-size, --valid-size or --test-size"
        )

    if sum(sizes.values()) + (plan.train or 1) > len(pairs):
        raise too_few(len(pairs))
    connected = plan.method != "random" and any(sizes.values())
    groups = connected_groups(pairs) if connected else [[i] for i in range(len(pairs))]
    rng = random.Random(plan.seed)
    rng.shuffle(groups)
    if connected and plan.method == "hash":
        chosen = _by_hash(pairs, groups, plan)
    else:
        chosen = {name: _hold_out(groups, size) for name, size in sizes.items()}
    rest = [index for group in groups for index in group]
    for name, size in sizes.items():
        if not rest or len(chosen[name]) < (1 if given[name] is None else size):
            raise UserError(
                f"the pairs of {origin} share so many sentences that {size:,} cannot be set apart "
                f"for {name}; lower --{name}-size, or accept an overlap with --split random"
            )
    placed = len(rest) + sum(map(len, chosen.values()))
    drops.add("connected to a full valid or test set", count=len(pairs) - placed)
    if plan.train is not None:
        if plan.train > len(rest):
            raise too_few(placed)
        drops.add("beyond --train-size", count=len(rest) - plan.train)
        rng.shuffle(rest)
    chosen["train"] = rest[: plan.train]
    order = ("train", "valid", "test")
    return {name: [pairs[i] for i in sorted(chosen[name])] for name in order if chosen[name]}


def overlaps(splits: Mapping[str, Sequence[Example]]) -> dict[str, int]:
    """For each held-out split, how many of its sources occur in training, on either side."""
    held_out = {
        name: [sentence_key(example.source) for example in examples]
        for name, examples in splits.items()
        if name != "train"
    }
    texts = (text for source, targets, _ in splits["train"] for text in (source, *targets))
    seen = {key for keys in held_out.values() for key in keys}.intersection(
        map(sentence_key, texts)
    )
    return {name: sum(key in seen for key in keys) for name, keys in held_out.items()}
