"""A prepared folder in a table and a few lines, for `prepare` and for a study's report."""

import shlex
from collections.abc import Iterator

from tabulate import tabulate

from fairseq_curriculum.corpora.manifest import MISMATCHED, MISMATCHED_FILE, Manifest
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.text.cleaning import printable

_SHOWN = 200
SPLIT_HEADINGS = ["split", "sources", "pairs", "most references", "overlap: sources seen in train"]


def split_row(folder: PreparedFolder, name: str) -> list[str]:
    split = folder.counts(name)
    seen = split["sources_in_train"]
    overlap = "" if seen is None else f"{seen:,} ({seen / split['sources']:.1%})"
    return [name, f"{split['sources']:,}", f"{split['pairs']:,}", str(split["references"]), overlap]


def overlong_lines(folder: PreparedFolder) -> Iterator[str]:
    text, train = folder.manifest["settings"]["text"], folder.counts("train")
    before = train["sources"] + folder.manifest["dropped"].get("overlong in train", 0)
    for side, count in train["overlong"].items():
        name = "source" if side == "src" else "target"
        yield (
            f"training {name}s over {text[f'max_{name}_words']} words ({text['overlong']}): "
            f"{count:,} ({count / before:.1%})"
        )


def mismatch_lines(folder: PreparedFolder) -> Iterator[str]:
    if count := folder.manifest["dropped"].get(MISMATCHED):
        share = count / (count + folder.counts("train")["pairs"])
        yield (
            f"{count:,} training pairs ({share:.0%}) were set aside, as their targets seem not to "
            "belong with their sources. --keep-mismatched trains on them too. They are in "
            f"{folder.path / MISMATCHED_FILE}"
        )


def _pair_lines(manifest: Manifest) -> Iterator[str]:
    """A header that was taken for a pair, or sides the wrong way round, show here."""
    for side, text in zip(("source", "target"), manifest.get("first_pair", ()), strict=False):
        shown = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
        yield f"first {side}: {printable(shown)}"
    if matches := manifest.get("oddities"):
        dropped = manifest["settings"]["text"].get("drop", [])
        counts = (f"{n:,} {k}{' (dropped)' if k in dropped else ''}" for k, n in matches.items())
        kept = ",".join(kind for kind, n in matches.items() if n and kind not in dropped)
        yield f"training pairs: {', '.join(counts)}{kept and f'; to drop them: --drop {kept}'}"


def summary(folder: PreparedFolder) -> str:
    rows = [split_row(folder, name) for name in folder.splits]
    table = tabulate(rows, SPLIT_HEADINGS, disable_numparse=True, colalign=["left", *["right"] * 4])
    text, types = folder.manifest["settings"]["text"], folder.manifest["types"]
    sizes = f"joint dictionary: {types['src']:,} {'words' if text['words'] else 'BPE types'}"
    if text["separate_dictionaries"]:
        sizes = f"dictionaries: {types['src']:,} source and {types['tgt']:,} target words"
    if unwritable := folder.manifest.get("unwritable"):
        count, examples = unwritable["pairs"], printable(" ".join(unwritable["characters"]))
        sizes = (
            f"joint dictionary: the pretrained model's {types['src']:,} tokens\n"
            f"training pairs with characters that the model cannot write: {count:,}"
            f"{f', most often {examples}' if count else ''}"
        )
    data = f"data folder for fairseq-train: {shlex.quote(str(folder.bin))}"
    return "\n".join(
        [
            table,
            "",
            *_pair_lines(folder.manifest),
            sizes,
            *overlong_lines(folder),
            *mismatch_lines(folder),
            data,
        ]
    )
