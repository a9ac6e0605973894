"""Which dictionaries a checkpoint was trained with. Those of two corpora often have one size."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from fairseq_curriculum.errors import UserError

KEY = "dictionaries"  # in a checkpoint's extra_state
VERSION = 1

Symbols = Sequence[Sequence[str]]
"""The source's symbols and the target's, in the order of their ids."""


def dictionary_fingerprint(symbols: Symbols) -> dict[str, Any]:
    """Counts are no part of it."""
    source, target = (hashlib.sha256("\n".join(side).encode()).hexdigest() for side in symbols)
    return {"version": VERSION, "source": source, "target": target}


def require_same(
    stored: Mapping[str, Any], symbols: Symbols, *, model: object, data: object
) -> None:
    if stored["version"] > VERSION:
        raise UserError(f"a newer fairseq-curriculum wrote {model}; upgrade to use it")
    if stored != dictionary_fingerprint(symbols):
        raise mismatch(model, data)


def other_sizes(weights: Mapping[str, Any], symbols: Symbols) -> bool:
    """All that can be known of a checkpoint that has no fingerprint."""
    tables = (weights.get(f"{side}.embed_tokens.weight") for side in ("encoder", "decoder"))
    return any(t is not None and len(t) != len(s) for t, s in zip(tables, symbols, strict=True))


def mismatch(model: object, data: object) -> UserError:
    return UserError(
        f"{model} was trained with other dictionaries than those of {data}, so its token ids mean "
        "other words there. Name the data that it was trained on, or prepare new pairs for it with "
        "`fairseq-curriculum prepare pairs INPUT OUT --like FOLDER`, where FOLDER is its prepared "
        "folder or its model folder"
    )
