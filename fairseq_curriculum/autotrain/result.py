"""What `train` returns, and how it reads in a terminal."""

import random
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fairseq_curriculum.decoding.export.mode import MODE_MEANINGS
from fairseq_curriculum.decoding.export.replaced import REPLACED
from fairseq_curriculum.decoding.lookup import LOOKUP
from fairseq_curriculum.evaluation import Comparison, Report, Score
from fairseq_curriculum.evaluation.markup import paragraph, table
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.formats.events import Curve
from fairseq_curriculum.text.cleaning import printable

MODEL, OLD = "model", "old"
_SAMPLES, _SHOWN, _FEW_SENTENCES = 5, 300, 30
_NOTABLE = {"bleu": 0.3, "loss": 0.02}  # a gain in the dev score


class Sample(NamedTuple):
    source: str
    output: str
    reference: str


@dataclass(frozen=True, kw_only=True)
class TrainedModel:
    """`str()` gives what the command prints. `Paraphraser.load(trained.path)` uses the model."""

    path: Path
    work_dir: Path
    arch: str
    updates: int
    """Those of the checkpoint that was chosen."""
    mode: str
    mode_reason: str
    style: str | None
    """One of the model's styles, if `paraphrase` may need one to be named."""
    splits: list[str]
    """Those that were scored: the test splits, or else valid, or none."""
    report: Report | None
    """The rows `model`, `old` (with `--from`), `lookup` and `copy`; None with no held-out pair."""
    held_out: int = 0
    """The sentences in those splits. Under a time limit, the report may cover fewer."""
    curve: Curve = field(default_factory=lambda: Curve("loss", []))
    can_go_on: bool = False
    by_lookup: bool = False
    """Whether the folder answers by the word lookup, as that did better on dev."""
    seen: int = 0
    """How many of the scored sources occur in the training pairs, on either side."""
    notes: Sequence[str] = ()
    """What was done to the pairs."""
    from_model: Path | None = None
    """The model that it went on from, if that model's own pairs were not at hand."""

    @property
    def beats_copy(self) -> bool | None:
        """Whether BLEU is above the copy row's, by a paired bootstrap's 95% interval."""
        return self.report.beats_copy(MODEL) if self.report else None

    @property
    def page(self) -> Path:
        return self.work_dir / "report.html"

    @property
    def samples(self) -> list[Sample]:
        if not self.report:
            return []
        scores = self.report.sentence_scores
        outputs, firsts = (
            scores.outputs[scores.systems[MODEL].start],
            (r[0] for r in scores.references),
        )
        rows = list(map(Sample, scores.sources, outputs, firsts))
        return random.Random(1).sample(rows, min(_SAMPLES, len(rows)))

    def __str__(self) -> str:
        return "\n\n".join(self._parts())

    def _parts(self) -> Iterator[str]:
        if self.report:
            yield from (_text(self.about_scores()), table(*self.scores(), "table"))
        yield _text(" ".join(self.verdict()))
        yield from self.notes
        if self.curve.points:
            yield _text(self.about_learning())
        for sample in self.samples:
            rows = sample._asdict().items()
            yield "\n".join(f"{name + ':':10} {_shortened(text)}" for name, text in rows)
        (other,) = set(MODE_MEANINGS) - {self.mode}
        yield _text(
            f"The mode is {self.mode}: {MODE_MEANINGS[self.mode]}. It was chosen because "
            f"{self.mode_reason}. For the other mode, give --mode {other} to train or paraphrase."
        )
        earlier = f" Its folder {REPLACED} holds the earlier models of this name, so keep that."
        yield _text(
            f"{self.path} holds the model as it was after {self.updates:,} updates. The data, "
            f"checkpoints and logs are in {self.work_dir}, which only --from and a larger budget "
            "need." + (earlier if (self.work_dir / REPLACED).is_dir() else "")
        )
        yield f"report: {self.page}"
        words = ["paraphrase", str(self.path), *(["--style", self.style] if self.style else [])]
        yield f"try: fairseq-curriculum {shlex.join(words)}"

    def about_scores(self) -> str:
        scored, dev = self.report.sentences if self.report else 0, self.splits == ["valid"]
        text = (
            f"Scores out of 100 on {scored:,} {'dev' if dev else 'test'} sentences, ± half the 95% "
            "interval. The copy row scores the unchanged source."
        )
        if self.report and OLD in self.report.systems:
            text += " The row named old is the model that training went on from."
        if self.report and LOOKUP in self.report.systems:
            text += " The lookup replaces each word by its commonest rewrite in the training pairs."
        if scored < self.held_out:
            text += (
                f" The time ran out, so the sentences are a random part of all {self.held_out:,}. "
                "The paraphrase and score commands take them all, with --prepared."
            )
        if dev:
            text += (
                " There is no test split, and dev scores flatter a model that was chosen on dev."
            )
        return text

    def scores(self) -> tuple[list[str], list[list[str]]]:
        """The table's head and rows."""
        systems = self.report.systems if self.report else {MODEL: {}}
        rows = [
            [name, *(f"{s.score:.2f} ± {(s.interval[1] - s.interval[0]) / 2:.2f}" for s in scores)]
            for name, scores in ((name, row.values()) for name, row in systems.items())
        ]
        return ["system", *(BY_NAME[name].heading for name in systems[MODEL])], rows

    def about_learning(self) -> str:
        """Whether the last third of training beat the rest."""
        curve, name = self.curve, self.curve.metric.replace("bleu", "BLEU")
        earlier = [p for p in curve.points if 3 * p.update <= 2 * curve.points[-1].update]
        if not earlier:
            return "There were too few validations to tell whether the model was still improving."
        before, best = Curve(curve.metric, earlier).best.value, curve.best.value
        if abs(best - before) < _NOTABLE[curve.metric]:
            return f"Dev {name} had levelled off: the last third of training hardly improved it."
        how = "the same command goes on from here" if self.can_go_on else "it trains afresh"
        return (
            f"Dev {name} was still improving: it went from {before:.2f} to {best:.2f} in the last "
            f"third of training. With a larger --time-limit or --max-update, {how}."
        )

    def verdict(self) -> list[str]:
        if not self.report:
            return ["No pair was held out, so the model was not scored."]
        return list(self._verdict(self.report))

    def _on_the_lookup(self, model: dict[str, Score], lookup: dict[str, Score]) -> Iterator[str]:
        """Among paraphrases the lookup all but copies, so only iBLEU can speak for it."""
        if self.mode == "rewrite":
            yield f"Against the word lookup it is {_figures(model['bleu'].versus(lookup['bleu']))}."
        elif model["ibleu"].versus(lookup["ibleu"]).interval[1] < 0:
            yield (
                "The word lookup is better, even on iBLEU. Give --mode rewrite, in which the "
                "folder answers by the lookup if that is better on dev too."
            )

    def _on_the_old_model(self, report: Report) -> str:
        """Among paraphrases, BLEU alone would favour whichever copies more."""
        metric = "bleu" if self.mode == "rewrite" else "ibleu"
        gain = report.systems[MODEL][metric].versus(report.systems[OLD][metric])
        figures = f"{_figures(gain, metric.replace('bleu', 'BLEU'))}, p = {gain.p_value:.3f}"
        if report.sentences < _FEW_SENTENCES:
            return (
                f"With {report.sentences} held-out sentences, there are too few to tell whether "
                "the new model is better than the old; give more with --test."
            )
        if not gain.significant:
            return (
                f"These {report.sentences:,} sentences cannot tell the new model from the old: "
                f"{figures}."
            )
        verdict = "better" if gain.difference > 0 else "worse"
        return f"The new model is {verdict} than the old: {figures}."

    def _verdict(self, report: Report) -> Iterator[str]:
        if OLD in report.systems:
            yield self._on_the_old_model(report)
        figures = _figures(gain := report.versus_copy(MODEL, "bleu"))
        if self.beats_copy:
            yield f"The model beats copying the source: {figures}."
        elif round(gain.difference, 9) <= 0:
            yield f"The model does not beat copying the source: {figures}."
        else:
            yield f"The model does not measurably beat copying the source: {figures}."
        if self.by_lookup:
            yield (
                "The word lookup had the better dev BLEU, so the folder answers by it, and the "
                "model row is its score. To use the trained network, give paraphrase --no-lookup."
            )
        elif LOOKUP in report.systems:
            yield from self._on_the_lookup(report.systems[MODEL], report.systems[LOOKUP])
        if report.sentences < _FEW_SENTENCES:
            yield "So few sentences give only a rough idea."
        if self.seen:
            total = self.held_out or report.sentences
            share = f"{self.seen:,} of the held-out sources ({self.seen / total:.1%})"
            yield f"The training pairs hold {share}."
        if self.from_model:
            yield f"Whether {self.from_model} had learnt any of these pairs could not be checked."
        if self.beats_copy:
            return
        if self.mode == "paraphrase":
            yield (
                "In paraphrase mode that is common, as BLEU rewards the words that a copy keeps. "
                "On iBLEU, which also asks for new words, the difference is "
                f"{report.versus_copy(MODEL, 'ibleu').difference:+z.2f}."
            )
        advice = "More pairs may help."
        if self.arch != "pretrained":
            advice += " A --pretrained-model, such as google-t5/t5-small, needs far fewer pairs."
        yield advice


def _figures(gain: Comparison, unit: str = "BLEU") -> str:
    low, high = gain.interval
    return f"{gain.difference:+z.2f} {unit} (95% interval {low:+z.2f} to {high:+z.2f})"


def _text(sentences: str) -> str:
    return paragraph(sentences, "table")


def _shortened(text: str) -> str:
    return printable(text if len(text) <= _SHOWN else f"{text[:_SHOWN]}...")
