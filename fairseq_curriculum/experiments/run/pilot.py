"""The first baseline is a study's pilot. It can show that the rest would be wasted."""

import logging
from collections.abc import Iterator
from pathlib import Path

from sacrebleu.metrics.bleu import BLEU

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.run.study import Part
from fairseq_curriculum.stages.training_run import TrainingRun
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.scripts import unspaced_tokeniser

logger = logging.getLogger(__name__)

_FAR_BELOW, _NEARLY_ALL = 0.8, 0.9


def below_copying(part: Part) -> tuple[float, float] | None:
    """The first baseline's best dev BLEU and that of the source, if the first is far lower."""
    first = part.runs[0].train
    if not (first.done and first.curve.points and first.curve.metric == "bleu"):
        return None
    best, copy = first.curve.best.value, _copying(first.prepared)
    return (best, copy) if best < _FAR_BELOW * copy else None


def warnings(part: Part) -> Iterator[str]:
    first = part.runs[0].train
    if scores := below_copying(part):
        yield (
            "the first baseline's best dev BLEU is {:.1f}, and copying the source scores {:.1f}. "
            "The study may show only which arm learns to copy sooner. Give a larger --max-update, "
            "--pretrained-model, or a model that copies, such as --arch rewriter"
        ).format(*scores)
    steps = part.rule_steps or 0
    used = any(run.train.flags.get("competence-steps") == steps for run in part.runs)
    if used and not _levelled(first):
        budget = first.curve.points[-1].update
        if steps >= _NEARLY_ALL * budget:
            patience = "" if first.flags.get("total-num-update") else ", --patience 5"
            yield (
                f"T is {steps:,} of the {budget:,} updates, since the first baseline was still "
                "improving. The curricula would hardly train on all the pairs. Give a larger "
                f"budget{patience} or --competence-share 0.5"
            )


def _levelled(run: TrainingRun) -> bool:
    """Whether patience ended the run. A curriculum's then counts from T, however late that is."""
    since_best = sum(point.update > run.curve.best.update for point in run.curve.points)
    return 0 < int(run.flags.get("patience") or 0) <= since_best


def _copying(prepared: Path) -> float:
    """Against the first reference alone, as fairseq's dev BLEU is."""
    folder = PreparedFolder.open(prepared)
    source, reference = map(read_lines, (folder.source("valid"), folder.references("valid")[0]))
    tokenize = unspaced_tokeniser(folder.pipeline.language)
    bleu = BLEU(lowercase=folder.pipeline.lowercase, tokenize=tokenize, force=True)
    return float(bleu.corpus_score(source, [reference]).score)


class PilotCheck:
    """Gives each warning once, as soon as it arises, while there is training left to save."""

    def __init__(self, *, stop: bool) -> None:
        self._stop, self._checked = stop, set[str]()

    def __call__(self, part: Part) -> None:
        if part.size in self._checked or not part.runs[0].train.done:
            return
        self._checked.add(part.size)
        found = [] if all(run.train.done for run in part.runs) else list(warnings(part))
        for warning in found:
            logger.warning(f"warning: {warning}")
        if found and self._stop:
            raise UserError(
                "the study has stopped at that warning; change its settings, or leave out "
                "--stop-on-warning to go on"
            )
