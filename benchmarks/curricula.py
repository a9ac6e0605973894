"""When a curriculum helps the default model: on mismatched pairs, and at short budgets.

All scores are dev BLEU, with the default search. The corpora are those of `quality`.
"""

import argparse
import json
import logging
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from tabulate import tabulate

from benchmarks.harness import hardware, real_data
from benchmarks.quality import SUITE, Pairs
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.corpora.manifest import MISMATCHED
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.stages.export import ExportOptions, export
from fairseq_curriculum.stages.prepare import Data, prepare
from fairseq_curriculum.stages.train import TrainOptions, train
from fairseq_curriculum.stages.train_defaults import default_flags
from fairseq_curriculum.stages.training_run import TrainingRun
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.tables.memory import as_json_lines

_CURRICULUM = "--difficulty edit-distance"


def with_shuffled_targets(pairs: Pairs, share: float) -> Pairs:
    """Each of that share of the pairs gets the target of another of them."""
    chosen = random.Random(1).sample(range(len(pairs)), round(share * len(pairs)))
    donors = dict(zip(chosen, chosen[1:] + chosen[:1], strict=True))
    return [(source, pairs[donors.get(i, i)][1]) for i, (source, _) in enumerate(pairs)]


class Trials:
    """On one corpus. What is finished in `out` is not run again."""

    def __init__(self, name: str, data: Path, out: Path) -> None:
        self._corpus, self._out = SUITE[name], out / name
        self._train, self._dev = (self._corpus.read(data / name, s) for s in ("train", "dev"))

    def prepared(self, noise: float = 0, kind: str = "default") -> PreparedFolder:
        """The mismatched pairs are "kept", left to the "default", or "known" and left out."""
        folder = self._out / f"{noise:.0%}-{kind}"
        if not folder.is_dir():
            files = self._out / f"train-{folder.name}.jsonl", self._out / "dev.jsonl"
            pairs = zip(with_shuffled_targets(self._train, noise), self._train, strict=True)
            chosen = [pair for pair, true in pairs if kind != "known" or pair == true]
            write_text(files[0], as_json_lines(chosen))
            write_text(files[1], as_json_lines(self._dev))
            options = {"valid": files[1], "test_size": 0, "keep_mismatched": kind != "default"}
            prepare("pairs", files[0], folder, PrepareOptions.of(options))
        return PreparedFolder.open(folder)

    def run(self, data: PreparedFolder, flags: str = "", **options: Any) -> TrainingRun:
        given = Data.given(data.path)
        assert given
        return train(given, self._out, TrainOptions.of({"train_flags": [flags], **options}))

    def bleu(self, run: TrainingRun) -> float:
        if not (stored := run.folder / "dev-bleu.json").is_file():
            untuned = ExportOptions(mode="rewrite", dev_sentences=0)
            model = export(run.checkpoint, run.prepared, run.folder / "model", untuned)
            sources = [" ".join(source.split()) for source, _ in self._dev]
            outputs = [best for (best,) in Paraphraser.load(model.path).paraphrase(sources)]
            write_text(stored, json.dumps(self._corpus.bleu(outputs, self._dev)))
        return float(json.loads(stored.read_text()))


def noise_rows(trials: Trials, args: argparse.Namespace) -> Iterator[dict[str, object]]:
    from fairseq_curriculum.training.loss_difficulty import annotate_loss

    budget = {"max_update": args.max_update}
    for noise in (0, 0.1, 0.3):
        kept, default = trials.prepared(noise, "kept"), trials.prepared(noise)
        plain = trials.run(kept, **budget)
        if not any(kept.bin.glob("*.loss.npy")):
            annotate_loss(BinarisedPairs.find(kept.bin), plain.checkpoint)
        most = f"--competence-max {1 - (noise or 0.1):g}"  # the true share, which users lack
        arms = {
            "curriculum": _CURRICULUM,
            "--competence-max": f"--difficulty edit-distance-normalised {most}",
            "by loss": f"--difficulty loss {most}",
        }
        runs = {"plain": plain} | {a: trials.run(kept, f, **budget) for a, f in arms.items()}
        runs["set aside"] = trials.run(default, **budget)
        runs["true pairs only"] = trials.run(trials.prepared(noise, "known"), **budget)
        yield {
            "shuffled": f"{noise:.0%}",
            **{arm: trials.bleu(run) for arm, run in runs.items()},
            "pairs set aside": default.manifest["dropped"].get(MISMATCHED, 0),
        }


def budget_rows(trials: Trials, args: argparse.Namespace) -> Iterator[dict[str, object]]:
    data = trials.prepared()
    for divisor in (10, 3):
        row: dict[str, Any] = {"updates": default_flags(data, {})["max-update"] // divisor}
        for arm, flags in {"plain": "", "curriculum": _CURRICULUM}.items():
            seeds = range(1, args.seeds + 1)
            runs = [trials.run(data, flags, max_update=row["updates"], seed=s) for s in seeds]
            scores = list(map(trials.bleu, runs))
            row |= {arm: fmean(scores), f"{arm}, each seed": " ".join(f"{s:.2f}" for s in scores)}
        yield row


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks curricula", description=__doc__)
    studies = {"noise": noise_rows, "budgets": budget_rows}
    add = parser.add_argument
    add("study", choices=studies)
    add("name", choices=SUITE, metavar="CORPUS", help=", ".join(SUITE))
    add("--max-update", type=int, help="for noise (default: that of train)")
    add("--seeds", type=int, default=3, help="for budgets")
    add("--out", type=Path, default=Path("build/curricula"), help="keeps the runs")
    args = parser.parse_args(words)
    if not (data := real_data("")):
        parser.error("set FAIRSEQ_CURRICULUM_DATA to the folder of the corpora")
    logging.disable(logging.WARNING)
    print(hardware())
    rows = list(studies[args.study](Trials(args.name, data, args.out), args))
    print(tabulate(rows, "keys", "github", floatfmt=".2f"))
