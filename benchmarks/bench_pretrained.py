"""Fine-tuning t5-small beside Seq2SeqTrainer, and `paraphrase` beside transformers' `generate`."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.bench_train import OURS, Training, compare, memory
from benchmarks.harness import CLI, in_turn, real_data, run, sentence_pairs
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.training.precision import has_native_bfloat16

MODEL = "google-t5/t5-small"
BATCH, WARM_UP, SENTENCES, BEAM = 32, 5, 256, 5
# Seq2SeqTrainer groups 50 batches at a time, from the longest to the shortest, so any other number
# would time it on sentences of untypical length. Its random batches are all alike.
UPDATES = {"group_by_length": WARM_UP + 50, "random": WARM_UP + 15}
ROUNDS = 2
PEER = [sys.executable, Path(__file__).with_name("transformers_peer.py")]


def _write_pairs(path: Path) -> list[str]:
    """Disfl-QA's training pairs, or generated ones. Returns the sources."""
    pairs = sentence_pairs(7000)
    if real := real_data("disfl-qa/train.json"):
        rows = json.loads(real.read_bytes()).values()
        pairs = [(row["disfluent"], row["original"]) for row in rows if all(row.values())]
    pairs = [(" ".join(source.split()), " ".join(target.split())) for source, target in pairs]
    records = (json.dumps({"source": source, "target": target}) for source, target in pairs)
    path.write_text("\n".join(records))
    return [source for source, _ in pairs]


def _training(data: Path, pairs: Path, bf16: bool) -> dict[str, Any]:
    precision = "bf16" if bf16 else "off"
    ours = Training(
        data / "bin",
        f"{OURS} --cpu --arch pretrained --batch-size {BATCH} --label-smoothing 0 --clip-norm 1 "
        f"--max-update {max(UPDATES.values())} --log-interval {WARM_UP} "
        f"--mixed-precision {precision} --num-workers 0",
    )
    peaks: list[float] = []

    def trainer(batching: str) -> float:
        sizes = BATCH, WARM_UP, UPDATES[batching]
        result = run([*PEER, "train", MODEL, pairs, *sizes, batching, precision])
        peaks.append(result.peak_mb)
        return float(result.output.split()[-1])

    peers = (partial(trainer, batching) for batching in ("random", "group_by_length"))
    rate, plain, grouped = in_turn(ours, *peers, rounds=ROUNDS)
    return {
        f"finetune-{precision}": compare([rate, plain]),
        f"finetune-{precision}-grouped": compare([rate, grouped]),
        f"finetune-{precision}-memory": memory(ours.host_mb, [min(peaks)]),
    }


def _paraphrasing(data: Path, sources: list[str], scratch: Path) -> dict[str, Any]:
    flags = (
        f"{OURS} --cpu --arch pretrained --batch-size {BATCH} --lr 0.001 --max-update 30 "
        "--mixed-precision auto --freeze-embeddings --disable-validation"
    )
    run(FairseqCommand("train", [data / "bin", *flags.split(), "--save-dir", scratch]).argv)
    model, many, one = (scratch / name for name in ("model", "many.txt", "one.txt"))
    run([*CLI, "export", scratch / "checkpoint_last.pt", data, model])
    many.write_text("\n".join(sources[:SENTENCES]), encoding="utf-8")
    one.write_text(sources[0], encoding="utf-8")
    command = [*CLI, "paraphrase", model, "--mode", "rewrite", "--beam", BEAM, "--device", "cpu"]
    ours, theirs, first = in_turn(
        lambda: run(command, stdin=many).seconds,
        lambda: run([*PEER, "generate", model, BATCH, BEAM], stdin=many).seconds,
        lambda: run(command, stdin=one).seconds,
        rounds=ROUNDS,
    )
    return {
        "pretrained-paraphrase": {"ratio": theirs / ours, "seconds": ours, "baseline": theirs},
        "pretrained-first-answer": {"seconds": first},
    }


def measure(scratch: Path) -> dict[str, Any]:
    pairs, data = scratch / "pairs.jsonl", scratch / "data"
    sources = _write_pairs(pairs)
    held_out = ["--valid-size", 16, "--test-size", 0]
    run([*CLI, "prepare", "pairs", pairs, data, "--pretrained-model", MODEL, *held_out])
    bf16 = has_native_bfloat16(torch.device("cpu"))
    return _training(data, pairs, bf16) | _paraphrasing(data, sources, scratch)
