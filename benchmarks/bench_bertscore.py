"""`score --metrics bertscore` for three systems, against the bert-score package on the same model.

Each side loads the model and scores from lists of sentences. Ours also scores the copy row and runs
the bootstrap, which the package is spared.
"""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import in_turn, sentence_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score

SENTENCES = 200
MODEL, LAYER = "distilbert/distilbert-base-uncased", 5


class Task:
    """Three systems, whose outputs differ from each other, their sources and their references."""

    def __init__(self, count: int) -> None:
        self.sources, self.references = map(list, zip(*sentence_pairs(count), strict=True))
        self.systems: dict[str, list[str]] = {"so": [], "well": [], "now": []}
        for source, reference in zip(self.sources, self.references, strict=True):
            first, second = source.split(), reference.split()
            mixed = [*first[: len(first) // 2], *second[len(second) // 2 + 1 :]]
            for word, outputs in self.systems.items():
                outputs.append(" ".join([word, *mixed]))

    def ours(self) -> Any:
        report = score(
            self.systems,
            source=self.sources,
            references=[self.references],
            metrics=["bertscore"],
            models={"bertscore": MODEL},
            bertscore_layer=LAYER,
        )
        return [row["bertscore"] / 100 for row in report.per_sentence() if row["system"] != "copy"]

    def one_call_a_system(self) -> Any:
        scorer = _scorer()
        return np.concatenate([scorer.score(o, self.references)[2] for o in self.systems.values()])

    def one_call(self) -> Any:
        """The package at its best: it then encodes the references only once."""
        outputs = [line for lines in self.systems.values() for line in lines]
        return _scorer().score(outputs, self.references * len(self.systems))[2].numpy()


def _scorer() -> Any:
    from bert_score import BERTScorer

    return BERTScorer(model_type=MODEL, num_layers=LAYER)


def measure(scratch: Path) -> dict[str, dict[str, Any]]:
    try:  # this also pays for the imports and the download
        Task(2).ours()
    except UserError as error:
        logging.warning("bertscore is left out: %s", error)
        return {}
    Task(2).one_call()
    task, found = Task(SENTENCES), []

    def timed(work: Callable[[], Any]) -> Callable[[], float]:
        def seconds() -> float:
            start = time.perf_counter()
            found.append(work())
            return time.perf_counter() - start

        return seconds

    ours, each, joined = in_turn(*map(timed, [task.ours, task.one_call_a_system, task.one_call]))
    if (gap := float(np.ptp(found, axis=0).max())) > 1e-4:
        raise RuntimeError(f"the two disagree on a sentence's BERTScore by {gap}")
    return {
        "bertscore": {
            "ratio": round(ours / each, 2),
            "ratio_to_one_call": round(ours / joined, 2),
            "sentences": SENTENCES,
            "seconds": round(ours, 2),
            "package_seconds": round(each, 2),
            "package_one_call_seconds": round(joined, 2),
            "largest_difference": float(f"{gap:.1e}"),
        }
    }
