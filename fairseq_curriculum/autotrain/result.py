"""What `train` returns, and how it reads in a terminal."""

import random
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.export.mode import MODE_MEANINGS
from fairseq_curriculum.decoding.export.replaced import REPLACED
from fairseq_curriculum.evaluation import Report
from fairseq_curriculum.evaluation.markup import paragraph, table
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.cleaning import printable

MODEL = "model"
_SAMPLES, _SHOWN, _FEW_SENTENCES = 5, 300, 30


class Sample(NamedTuple):
    source: str
    output: str
    reference: str


def draw_samples(outputs: dict[str, Path], data: PreparedFolder) -> list[Sample]:
    """`outputs` are by split."""
    rows: list[Sample] = []
    for split, output in outputs.items():
        rows += map(
            Sample, *map(read_lines, (data.source(split), output, data.references(split)[0]))
        )
    return random.Random(1).sample(rows, min(_SAMPLES, len(rows)))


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
    """The rows `model` and `copy`; None if no pair was held out."""
    samples: list[Sample]
    seen: int = 0
    """How many of the scored sources occur in the training pairs, on either side."""
    from_model: Path | None = None
    """The model that it went on from, if that model's own pairs were not at hand."""

    @property
    def beats_copy(self) -> bool | None:
        """Whether BLEU is above the copy row's, by a paired bootstrap's 95% interval."""
        return self.report.beats_copy(MODEL) if self.report else None

    def __str__(self) -> str:
        return "\n\n".join(self._parts())

    def _parts(self) -> Iterator[str]:
        if self.report:
            yield from self._scores(self.report)
            yield _text(" ".join(self._verdict(self.report)))
        else:
            yield "No pair was held out, so the model was not scored."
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
            f"checkpoints and logs are in {self.work_dir}, which only --from needs."
            + (earlier if (self.work_dir / REPLACED).is_dir() else "")
        )
        words = ["paraphrase", str(self.path), *(["--style", self.style] if self.style else [])]
        yield f"try: fairseq-curriculum {shlex.join(words)}"

    def _scores(self, report: Report) -> Iterator[str]:
        dev = self.splits == ["valid"]
        caution = " There is no test split, and dev scores flatter a model that was chosen on dev."
        yield _text(
            f"Scores out of 100 on {report.sentences:,} {'dev' if dev else 'test'} sentences, ± "
            "half the 95% interval. The copy row scores the unchanged source."
            + (caution if dev else "")
        )
        rows = [
            [name, *(f"{s.score:.2f} ± {(s.interval[1] - s.interval[0]) / 2:.2f}" for s in scores)]
            for name, scores in ((name, row.values()) for name, row in report.systems.items())
        ]
        yield table(["system", *(BY_NAME[name].heading for name in report.metrics)], rows, "table")

    def _verdict(self, report: Report) -> Iterator[str]:
        gain = report.versus_copy(MODEL, "bleu")
        interval = "95% interval {:+z.2f} to {:+z.2f}".format(*gain.interval)
        figures = f"{gain.difference:+z.2f} BLEU ({interval})"
        if self.beats_copy:
            yield f"The model beats copying the source: {figures}."
        elif round(gain.difference, 9) <= 0:
            yield f"The model does not beat copying the source: {figures}."
        else:
            yield f"The model does not measurably beat copying the source: {figures}."
        if report.sentences < _FEW_SENTENCES:
            yield "So few sentences give only a rough idea."
        if self.seen:
            share = f"{self.seen:,} of these sources ({self.seen / report.sentences:.1%})"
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
        advice = "More pairs, or a larger --max-update, may help."
        if self.arch != "pretrained":
            advice += " A --pretrained-model, such as google-t5/t5-small, needs far fewer pairs."
        yield advice


def _text(sentences: str) -> str:
    return paragraph(sentences, "table")


def _shortened(text: str) -> str:
    return printable(text if len(text) <= _SHOWN else f"{text[:_SHOWN]}...")
