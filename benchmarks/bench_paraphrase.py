"""`paraphrase` on raw text against `fairseq-generate` on binarised text: whole commands, beam 5.

`python -m benchmarks paraphrase` trains a model on the synthetic corpus first. For a real one:

    python -m benchmarks.bench_paraphrase CHECKPOINT PREPARED
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sacrebleu

from benchmarks.harness import CLI, hardware, in_turn, run
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.stages.export import ExportOptions, export


def first_answer(model: Path, line: str, engine: str) -> float:
    """Seconds from starting the command to reading its first line."""
    argv = [*CLI, "paraphrase", str(model), "--engine", engine, "--device", "cpu"]
    start = time.perf_counter()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()
        if not process.stdout.readline():
            raise RuntimeError(f"{argv} gave no answer")
        return time.perf_counter() - start


def compare(checkpoint: Path, prepared: Path, scratch: Path) -> dict[str, dict[str, object]]:
    data = PreparedFolder.open(prepared)
    sources = data.source("test")
    references = [path.read_text(encoding="utf-8").splitlines() for path in data.references("test")]
    for name in ("float32", "int8"):
        export(
            checkpoint,
            prepared,
            scratch / name,
            ExportOptions(ctranslate2=True, int8=name == "int8"),
        )

    # Quicker than its defaults: large batches, and a length limit that is no looser than ours.
    flags = "--cpu --beam 5 --max-len-a 2 --max-len-b 10 --batch-size 128"
    # To a file of its own: in a stream shared with stderr, a log line can land inside a row.
    arguments = [data.bin, "--path", checkpoint, "--results-path", scratch, *flags.split()]
    stock = run(FairseqCommand("generate", arguments).argv)
    log = (scratch / "generate-test.txt").read_text(encoding="utf-8")
    rows = re.findall(r"^H-(\d+)\t\S+\t(.*)$", log, re.MULTILINE)
    theirs = [data.pipeline.decode(tokens) for _, tokens in sorted(rows, key=lambda r: int(r[0]))]
    start_up = run([sys.executable, "-c", "import fairseq_cli.generate"]).seconds

    def bleu(texts: list[str]) -> float:
        return round(sacrebleu.corpus_bleu(texts, references[:1]).score, 2)

    results: dict[str, dict[str, object]] = {}
    for name, folder, mode in [
        ("paraphrase", "float32", "paraphrase"),
        ("paraphrase-plain", "float32", "rewrite"),
        ("paraphrase-plain-int8", "int8", "rewrite"),
    ]:
        ours = run([*CLI, "paraphrase", scratch / folder, "--mode", mode], stdin=sources)
        texts = [line for line in ours.output.splitlines() if not line.startswith("warning: ")]
        results[name] = {
            "ratio": round(stock.seconds / ours.seconds, 2),
            "seconds": round(ours.seconds, 2),
            "same_output": round(
                sum(a == b for a, b in zip(texts, theirs, strict=True)) / len(texts), 4
            ),
            "bleu": bleu(texts),
            "sentences": len(texts),
            "stock_seconds": round(stock.seconds, 2),
            "stock_import_seconds": round(start_up, 2),
            "stock_bleu": bleu(theirs),
        }

    line = sources.read_text(encoding="utf-8").splitlines()[0]
    (fast,) = in_turn(lambda: first_answer(scratch / "float32", line, "ctranslate2"), rounds=7)
    slow = first_answer(scratch / "float32", line, "fairseq")
    results["paraphrase-first-answer"] = {
        "ratio": round(slow / fast, 2),
        "seconds": round(fast, 2),
        "fairseq_engine_seconds": round(slow, 2),
    }
    return results


def measure(scratch: Path) -> dict[str, dict[str, object]]:
    pairs, prepared = scratch / "pairs.tsv", scratch / "prepared"
    pairs.write_text("".join(f"{a}\t{b}\n" for a, b in synthetic_pairs(8000)), encoding="utf-8")
    run(
        [
            *CLI,
            "prepare",
            "pairs",
            pairs,
            prepared,
            "--tokenizer",
            "moses",
            "--valid-size",
            50,
            "--test-size",
            4000,
        ]
    )
    flags = (
        "--task translation --arch transformer_small --share-all-embeddings --optimizer adam "
        "--lr 0.002 --batch-size 32 --max-update 300 --no-epoch-checkpoints --cpu"
    )
    run(FairseqCommand("train", [prepared / "bin", "--save-dir", scratch, *flags.split()]).argv)
    return compare(scratch / "checkpoint_last.pt", prepared, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measured = compare(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
    print(hardware(), json.dumps(measured, indent=2), sep="\n")
