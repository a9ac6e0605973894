"""`--drop`: training pairs that teach a model little, or the wrong thing."""

from collections.abc import Sequence

from fairseq_curriculum.corpora.examples import Drops, Example
from fairseq_curriculum.errors import UserError

FILTERS = ("identical", "repeated", "lopsided")

_RATIO, _LEAST_GAP = 3, 20


def _matches(pairs: Sequence[Example]) -> dict[str, set[int]]:
    """The places of each kind. A pair may be of several; its first occurrence is no repeat."""
    found: dict[str, set[int]] = {kind: set() for kind in FILTERS}
    seen = set()
    for index, pair in enumerate(pairs):
        short, long = sorted((len(pair.source), len(pair.references[0])))
        if pair.source == pair.references[0]:
            found["identical"].add(index)
        if pair in seen:
            found["repeated"].add(index)
        if long > _RATIO * short and long - short >= _LEAST_GAP:
            found["lopsided"].add(index)
        seen.add(pair)
    return found


def filter_pairs(
    pairs: list[Example], kinds: Sequence[str], drops: Drops
) -> tuple[list[Example], dict[str, int]]:
    """The pairs that are of none of `kinds`, and how many there were of every kind."""
    found, dropped = _matches(pairs), set[int]()
    for kind in kinds:
        drops.add(f"{kind} in train", count=len(found[kind] - dropped))
        dropped |= found[kind]
    if len(dropped) == len(pairs):
        raise UserError(f"--drop {','.join(kinds)} leaves no training pair; leave it out")
    kept = [pair for index, pair in enumerate(pairs) if index not in dropped] if dropped else pairs
    return kept, {kind: len(places) for kind, places in found.items()}
