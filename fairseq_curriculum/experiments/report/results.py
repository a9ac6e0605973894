"""The scores of whatever runs of one training size have finished."""

from dataclasses import dataclass
from typing import Any

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.evaluation import Report, Runs
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.metrics.bleu import LENGTH_RATIO, TOKENISED_BLEU
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.evaluation.scoring import score
from fairseq_curriculum.experiments.recipe.loading import Arm
from fairseq_curriculum.experiments.report.seeds import Difference, compare
from fairseq_curriculum.experiments.run.study import Part, Run, Study
from fairseq_curriculum.formats.events import Curve

HEADINGS = {name: metric.heading for name, metric in BY_NAME.items()}
DEV_SCORES = {"bleu": "dev BLEU", "loss": "dev loss"}


@dataclass(frozen=True)
class System:
    """An arm with one decoding, and the seeds of it that are decoded."""

    arm: Arm
    decoding: str
    label: str
    runs: list[Run]

    @property
    def key(self) -> str:
        return f"{self.arm.name}/{self.decoding}"


class Results:
    def __init__(self, study: Study, part: Part) -> None:
        self.recipe, self.part, self._vectors = study.recipe, part, study.vectors
        self.input = study.input
        self.prepared = PreparedFolder.open(part.data.path)
        self.metric: str = self.recipe.scoring.metric_names[0]
        self.decoding = next(iter(self.recipe.decodings))
        """The verdict rests on the first metric and decoding, on all test splits together."""
        self.systems = {system.key: system for system in self._systems()}
        self.curves: list[tuple[Run, Curve]] = [
            (run, curve)
            for run in part.runs
            if run.train.done and (curve := run.train.curve).points
        ]
        splits = self.prepared.test_splits
        self.pooled = " + ".join(splits)
        self.tests = {split: [split] for split in splits} | {self.pooled: splits}
        self.reports = {name: self._score(s) for name, s in self.tests.items() if self.systems}

    def _systems(self) -> list[System]:
        systems = []
        for decoding in self.recipe.decodings:
            for arm in self.recipe.baseline_first:
                runs = [
                    run
                    for run in self.part.runs
                    if run.arm is arm
                    and all(step.done for (d, _), step in run.decodes.items() if d == decoding)
                ]
                label = f"{arm.label}, {decoding}" if len(self.recipe.decodings) > 1 else arm.label
                systems += [System(arm, decoding, label, runs)] if runs else []
        return systems

    def baseline_key(self, decoding: str) -> str:
        return f"{self.recipe.baseline.name}/{decoding}"

    def label(self, key: str) -> str:
        return "copy of the source" if key == COPY else self.systems[key].label

    def _score(self, splits: list[str]) -> Report:
        settings = self.recipe["score"]
        outputs = {
            key: [
                {s: run.decodes[system.decoding, s].output for s in splits} for run in system.runs
            ]
            for key, system in self.systems.items()
        }
        sentences = sum(self.prepared.counts(split)["sources"] for split in splits)
        metrics = [
            *(name for name in settings["metrics"] if name != LENGTH_RATIO.name),
            LENGTH_RATIO.name,
            *([TOKENISED_BLEU.name] if settings["tokenised-bleu"] else []),
        ]
        own = {"prepared": self.prepared.path, "split": splits, "vectors": self._vectors}
        own |= {
            "metrics": metrics,
            "thirds": splits == self.prepared.test_splits and sentences >= 3,
        }
        options = ScoreOptions.of({**self.recipe.scoring.given, **own})
        return score({key: Runs(runs) for key, runs in outputs.items()}, options)

    def differences(self, test: str, decoding: str, other: str = "") -> dict[str, Difference]:
        """Each arm against the baseline, or against the arm `other`, with the same decoding."""
        scores = {key: row[self.metric] for key, row in self.reports[test].systems.items()}
        against = f"{other}/{decoding}" if other else self.baseline_key(decoding)
        if against not in scores:
            return {}
        left_out = (against, self.baseline_key(decoding))
        keys = [k for k, s in self.systems.items() if s.decoding == decoding and k not in left_out]
        primary = (
            "" if other or test != self.pooled else f"{self.recipe['primary']}/{self.decoding}"
        )
        return compare({key: scores[key] for key in keys}, scores[against], primary)

    def comparable_curves(self) -> list[tuple[Run, Curve]]:
        """A loss for each token means something else over another vocabulary."""
        baseline = self.recipe.baseline
        metric = next((curve.metric for run, curve in self.curves if run.arm is baseline), None)
        return [
            (run, curve)
            for run, curve in self.curves
            if curve.metric == metric and (metric == "bleu" or run.arm.prepare == baseline.prepare)
        ]

    def paper_table(self, test: str) -> dict[str, Any] | None:
        """The paper's figures, if it has some for this corpus at these sizes."""
        paper, counts = self.recipe["paper"], self.prepared.manifest["splits"]
        pairs = counts["train"]["sources"]
        for table in paper["tables"] if paper["corpus"] == self.prepared.corpus else []:
            bounds, sentences = table["train"] or [pairs], self.reports[test].sentences
            same_test = table["split"] in ("", test) and table["test"] in (0, sentences)
            if same_test and bounds[0] <= pairs <= bounds[-1]:
                return dict(table)
        return None
