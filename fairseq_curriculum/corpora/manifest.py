"""manifest.json, which describes a prepared folder and shows that it is finished."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from fairseq_curriculum.storage.versioned import Format

MANIFEST_FILE = "manifest.json"
MISMATCHED, MISMATCHED_FILE = "mismatched in train", "mismatched.csv"


class SplitCounts(TypedDict):
    sources: int
    pairs: int
    references: int
    """The number of reference files."""
    sources_in_train: int | None
    overlong: dict[str, int]
    """By side, for those that have a limit."""


class Settings(TypedDict):
    """A corpus's reader adds its own, such as those of the split."""

    text: dict[str, Any]
    """The fields of `TextOptions`."""
    stable_split: NotRequired[bool]
    """Whether the default split by hash alone chose the training pairs."""
    corrections: NotRequired[list[list[str]]]
    """The style, source and target of the few pairs that were added to an earlier folder's."""
    left_out: NotRequired[list[str]]
    """See `Rehearsal.left_out`."""


class Unwritable(TypedDict):
    """The training pairs with a character that a pretrained model cannot write."""

    pairs: int
    characters: list[str]
    """The commonest."""


class Manifest(TypedDict):
    corpus: str
    settings: Settings
    styles: list[str]
    types: dict[str, int]
    splits: dict[str, SplitCounts]
    dropped: dict[str, int]
    files: list[str]
    first_pair: NotRequired[list[str]]
    oddities: NotRequired[dict[str, int]]
    """How many training pairs each filter of `--drop` matches, before any were dropped."""
    unwritable: NotRequired[Unwritable]


MANIFEST = Format(
    "fairseq-curriculum prepared folder", 1, Manifest, "`fairseq-curriculum prepare` writes it"
)
