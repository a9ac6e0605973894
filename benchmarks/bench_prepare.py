"""`prepare pairs` against the same steps typed by hand, and at ten times GYAFC's size."""

import csv
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.harness import CLI, Run, in_turn, real_data, run, sentence_pairs
from fairseq_curriculum.cores import usable_cores

PAIRS, HELD_OUT, TYPES = 40_000, 2_000, 8_000
GYAFC_PAIRS = 209_124

# Each tool gets all cores and runs as few times as it can; the split is only head and tail.
BY_HAND = """set -euo pipefail
export PATH="$1:$PATH"; cd "$3"; cores=$4 held_out=$5 types=$6
tokenise() { sacremoses -q -l en -j "$cores" normalize tokenize -x; }
cut -f1 "$2" | tokenise > all.src
cut -f2 "$2" | tokenise > all.tgt
for side in src tgt; do tail -n "+$((2 * held_out + 1))" "all.$side"; done |
    subword-nmt learn-bpe --total-symbols -s "$types" > codes
for side in src tgt; do
    subword-nmt apply-bpe -c codes --num-workers "$cores" -i "all.$side" -o "bpe.$side"
    head -n "$held_out" "bpe.$side" > "test.$side"
    sed -n "$((held_out + 1)),$((2 * held_out))p" "bpe.$side" > "valid.$side"
    tail -n "+$((2 * held_out + 1))" "bpe.$side" > "train.$side"
done
fairseq-preprocess --user-dir fairseq_curriculum --task curriculum_translation -s src -t tgt \\
    --trainpref train --validpref valid --testpref test --joined-dictionary --workers "$cores"
"""


def write_pairs(path: Path, count: int) -> Path:
    """Quora's raw pairs if at hand. Each further copy gains a word, so that it is new text."""
    if source := real_data("quora/duplicates-40k.tsv"):
        with source.open(newline="", encoding="utf-8") as stream:
            rows = list(csv.reader(stream, delimiter="\t"))[1:]
        pairs = [(" ".join(row[3].split()), " ".join(row[4].split())) for row in rows]
    else:
        pairs = sentence_pairs(PAIRS)
    with path.open("w", encoding="utf-8") as stream:
        for index in range(count):
            copy, row = divmod(index, len(pairs))
            prefix = f"Copy{copy} " if copy else ""
            stream.write(f"{prefix}{pairs[row][0]}\t{prefix}{pairs[row][1]}\n")
    return path


def ours(pairs: Path) -> Run:
    out = pairs.with_suffix(".prepared")
    sizes = ["--valid-size", HELD_OUT, "--test-size", HELD_OUT, "--bpe-size", TYPES]
    result = run(
        [*CLI, "prepare", "pairs", pairs, out, "--tokenizer", "moses", "--quoting", "none", *sizes]
    )
    shutil.rmtree(out)
    return result


def by_hand(pairs: Path) -> Run:
    out = pairs.with_suffix(".by-hand")
    out.mkdir()
    arguments = [Path(sys.executable).parent, pairs, out, usable_cores(), HELD_OUT, TYPES]
    result = run(["bash", "-c", BY_HAND, "by-hand", *arguments])
    shutil.rmtree(out)
    return result


def compare(scratch: Path) -> dict[str, Any]:
    pairs = write_pairs(scratch / "quora.tsv", PAIRS)
    hand, our = in_turn(lambda: by_hand(pairs).seconds, lambda: ours(pairs).seconds, rounds=2)
    return {"ratio": hand / our, "pairs": PAIRS, "by_hand_s": hand, "prepare_s": our}


def scaling(scratch: Path) -> dict[str, Any]:
    """Ten times the pairs: ratios of at most 10 are linear."""
    small, large = (ours(write_pairs(scratch / f"{n}.tsv", n * GYAFC_PAIRS)) for n in (1, 10))
    return {
        "ratio": large.seconds / small.seconds,
        "memory_ratio": large.peak_mb / small.peak_mb,
        "pairs": [GYAFC_PAIRS, 10 * GYAFC_PAIRS],
        "seconds": [small.seconds, large.seconds],
        "peak_mb": [small.peak_mb, large.peak_mb],
    }


def measure(scratch: Path) -> dict[str, dict[str, Any]]:
    comparison = compare(scratch)
    # Shown at once, since the rest takes over ten minutes on two cores.
    print(f"prepare: {comparison}", file=sys.stderr, flush=True)
    return {"prepare": comparison, "prepare-scaling": scaling(scratch)}
