"""Scores of the model folder as it will be used: through `paraphrase`, in its own mode."""

import logging
import random
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairseq_curriculum.autotrain.display import Bar
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding import Paraphraser, notices
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.evaluation import Report, score
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.text.symbols import style_tag

logger = logging.getLogger(__name__)

MODEL = "model"
_METRICS = ("bleu", "ibleu", "self-bleu", "copy-rate")
_SAMPLES, _CHUNK_LINES = 5, 500


class Sample(NamedTuple):
    source: str
    output: str
    reference: str


@dataclass(frozen=True)
class Assessment:
    splits: list[str]
    report: Report
    samples: list[Sample]


def style_to_name(folder: ModelFolder) -> str | None:
    """A style, if `paraphrase` may need one to be named."""
    return None if folder.pipeline.untagged else next(iter(folder.pipeline.styles), None)


def assess(
    folder: ModelFolder, model_dir: Path, data: PreparedFolder, place: Path, *, cpu: bool
) -> Assessment | None:
    """On the test splits, or else on dev; None without either. The outputs go into `place`."""
    if not (splits := data.test_splits or [name for name in data.splits if name == "valid"]):
        return None
    style, device = style_to_name(folder), "cpu" if cpu else "auto"
    options = ["--style", style] if style else []
    command = ["fairseq-curriculum", "paraphrase", str(model_dir), *options]
    command += ["--device", device] * cpu
    paraphraser = Paraphraser.load(folder.path, device=device)
    outputs = {split: place / f"{split}.out" for split in splits}
    rows: list[Sample] = []
    for split, output in outputs.items():
        source = _sources(data, split, place)
        files = f"< {shlex.quote(str(source))} > {shlex.quote(str(output))}"
        logger.info(f"\n$ {shlex.join(command)} {files}")
        lines = read_lines(source)
        written = _paraphrase(paraphraser, lines, style)
        write_text(output, "".join(f"{line}\n" for line in written))
        rows += map(Sample, lines, written, read_lines(data.references(split)[0]))

    pattern = place / f"{splits[0] if len(splits) == 1 else '{split}'}.out"
    words = [f"{MODEL}={pattern}", "--prepared", str(data.path), "--metrics", ",".join(_METRICS)]
    words += [word for split in splits for word in ("--split", split)]
    logger.info(f"\n$ fairseq-curriculum score {shlex.join(words)}\n")
    report = score({MODEL: outputs}, prepared=data.path, split=splits, metrics=_METRICS)
    return Assessment(splits, report, random.Random(1).sample(rows, min(_SAMPLES, len(rows))))


def _sources(data: PreparedFolder, split: str, place: Path) -> Path:
    """The prepared folder keeps the sentences and their style tags apart."""
    if not (styles := data.style(split)):
        return data.source(split)
    asked = zip(read_lines(styles), read_lines(data.source(split)), strict=True)
    lines = (f"{style_tag(style)} {line}\n" if style else f"{line}\n" for style, line in asked)
    write_text(tagged := place / f"{split}.in", "".join(lines))
    return tagged


@contextmanager
def _without_line_warnings() -> Iterator[None]:
    """They name lines of a file that the user never wrote. Their totals still show."""

    def is_general(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith("warning: line ")

    notices.logger.addFilter(is_general)
    try:
        yield
    finally:
        notices.logger.removeFilter(is_general)


def _paraphrase(paraphraser: Paraphraser, lines: list[str], style: str | None) -> list[str]:
    chunks = (lines[i : i + _CHUNK_LINES] for i in range(0, len(lines), _CHUNK_LINES))
    written: list[str] = []
    with closing(Bar("testing", len(lines), "sentences")) as bar, _without_line_warnings():
        bar.show(0)
        for results in paraphraser.stream_chunks(chunks, style=style):
            written += [next(iter(result.texts), "") for result in results]
            bar.show(len(written))
    return written
