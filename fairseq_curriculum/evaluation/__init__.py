"""Metrics, significance and difficulty thirds, free of torch."""

from collections.abc import Mapping
from typing import Any

from fairseq_curriculum.evaluation import scoring
from fairseq_curriculum.evaluation.inputs.outputs import Output, Runs
from fairseq_curriculum.evaluation.metrics import METRICS
from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.evaluation.report import Report
from fairseq_curriculum.evaluation.significance import Comparison, Score
from fairseq_curriculum.evaluation.thirds import Third

__all__ = ["METRICS", "Comparison", "Report", "Runs", "Score", "Third", "score"]


def score(
    systems: Mapping[str, Output | Runs], *, models: Mapping[str, Any] | None = None, **options: Any
) -> Report:
    """Scores each system, and a copy of the source. The first system is the baseline.

    The keywords are the command's options, as `ScoreOptions` lists them. A text is a path or a
    list of sentences, and a system's may be a `fairseq-generate` log. `references` holds one text
    for each reference set, as in sacreBLEU. `models={"similarity": NAME}` is another way to write
    `similarity_model=NAME`. Raises `UserError` for bad input.
    """
    judges = {f"{metric}_model": model for metric, model in (models or {}).items()}
    return scoring.score(systems, ScoreOptions.of(judges | options))
