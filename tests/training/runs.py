"""A tiny corpus, and fairseq-train on it."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import torch

from support import fairseq, skip_if_quick
from training.in_process import in_process

RECORDER = Path(__file__).parent / "recorder"
_SIZES = "--decoder-embed-dim 16 --encoder-ffn-embed-dim 16"
TINY = {
    "rewriter": "",
    "transeq": f"{_SIZES} --encoder-attention-heads 2",
    "transformer_small": f"{_SIZES} --decoder-layers 1 --decoder-ffn-embed-dim 16",
}
DEFAULTS = (
    "--encoder-layers 1 --encoder-embed-dim 16 "
    "--optimizer adam --lr 0.003 --log-format json --no-epoch-checkpoints --num-workers 0"
)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def random_pairs(count, seed=0):
    """Token lists in which the first k words are replaced by new ones: the edit distance is k."""
    rng = random.Random(seed)
    pairs = []
    for _ in range(count):
        source = [f"a{rng.randrange(30)}" for _ in range(rng.randint(3, 14))]
        edits = rng.randint(0, len(source))
        changed = [f"b{rng.randrange(30)}" for _ in range(max(0, edits + rng.randint(-2, 2)))]
        pairs.append((source, changed + source[edits:] or ["b0"]))
    return pairs


def distance(pair):
    source, target = pair
    kept = sum(word.startswith("a") for word in target)
    return max(len(source), len(target)) - kept


def binarise(folder, train, *options, valid=None, task="curriculum_translation"):
    folder.mkdir(exist_ok=True)
    for split, pairs in {"train": train, "valid": valid or train[:16]}.items():
        for side, lang in enumerate(["src", "tgt"]):
            lines = "".join(" ".join(pair[side]) + "\n" for pair in pairs)
            (folder / f"{split}.{lang}").write_text(lines)
    in_process(
        "preprocess", "--task", task, "-s", "src", "-t", "tgt", "--trainpref", "train",
        "--validpref", "valid", "--destdir", "bin", *options, cwd=folder,
    )  # fmt: skip
    return folder / "bin"


@dataclass
class Run:
    folder: Path
    result: object

    def batches(self, rank=0, training=True):
        lines = (self.folder / f"record.{rank}").read_text().splitlines()
        return [batch for batch in map(json.loads, lines) if batch["training"] == training]

    def logged(self, tag):
        lines = [line.partition(f"| {tag} | ")[2] for line in self.result.stdout.splitlines()]
        return [json.loads(line) for line in lines if line.startswith("{")]

    @property
    def checkpoint(self):
        return torch.load(self.folder / "checkpoint_last.pt", weights_only=False)

    @property
    def updates(self):
        return self.checkpoint["optimizer_history"][-1]["num_updates"]


def two_ranks(*arguments, env, check):
    """Each in a process of its own, as under torchrun, which takes far longer to start them."""
    with TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        flags = (
            "--distributed-world-size 2 --distributed-no-spawn --distributed-backend gloo "
            f"--distributed-init-method file://{folder}/meeting --distributed-rank"
        )
        start = partial(threads.submit, fairseq, "train", *arguments, *flags.split(), check=check)
        ranks = [start(rank, env=env | {"RANK": rank}) for rank in "01"]
        first, _ = (rank.result() for rank in ranks)
    return first


def train(
    data, folder, flags, *, arch="transformer_small", launch=None, check=True, gpu=False, **env
):
    """In this process, unless `launch` is given. `env` is for the recorder."""
    skip_if_quick()
    folder.mkdir(exist_ok=True)
    for record in folder.glob("record.*"):
        record.unlink()
    arguments = [
        data, "--user-dir", RECORDER, "--task", "curriculum_translation", "--save-dir", folder,
        "--criterion", "recording", "--arch", arch, *f"{TINY[arch]} {DEFAULTS} {flags}".split(),
        *([] if gpu else ["--cpu"]),
    ]  # fmt: skip
    env = {"RECORD": str(folder / "record")} | {name: str(value) for name, value in env.items()}
    return Run(folder, (launch or partial(in_process, "train"))(*arguments, env=env, check=check))


def assert_same_weights(one, other):
    weights = [
        # fairseq leaves this buffer, which only marks a dtype, uninitialised.
        {name: w for name, w in run.checkpoint["model"].items() if "_float_tensor" not in name}
        for run in (one, other)
    ]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
