"""What `prepare` prints when it is done."""

import shlex

from tabulate import tabulate

from fairseq_curriculum.corpora.prepared import PreparedFolder


def summary(folder: PreparedFolder) -> str:
    manifest = folder.manifest
    rows = []
    for name, split in manifest["splits"].items():
        seen = split["sources_in_train"]
        overlap = "" if seen is None else f"{seen:,} ({seen / split['sources']:.1%})"
        rows.append(
            [name, f"{split['sources']:,}", f"{split['pairs']:,}", split["references"], overlap]
        )
    headers = ["split", "sources", "pairs", "references", "overlap: sources seen in train"]
    alignment = ["left", *["right"] * 4]
    lines = [tabulate(rows, headers, disable_numparse=True, colalign=alignment), ""]
    text, types = manifest["settings"]["text"], manifest["types"]
    if text["separate_dictionaries"]:
        lines.append(f"dictionaries: {types['src']:,} source and {types['tgt']:,} target words")
    else:
        lines.append(
            f"joint dictionary: {types['src']:,} {'words' if text['words'] else 'BPE types'}"
        )
    train = manifest["splits"]["train"]
    before = train["sources"] + manifest["dropped"].get("overlong in train", 0)
    for side, count in train["overlong"].items():
        name = "source" if side == "src" else "target"
        lines.append(
            f"training {name}s over {text[f'max_{name}_words']} words ({text['overlong']}): "
            f"{count:,} ({count / before:.1%})"
        )
    lines.append(f"data folder for fairseq-train: {shlex.quote(str(folder.bin))}")
    return "\n".join(lines)
