"""Metrics, significance and difficulty thirds, free of torch."""

from fairseq_curriculum.evaluation.inputs.outputs import Runs
from fairseq_curriculum.evaluation.metrics import METRICS
from fairseq_curriculum.evaluation.report import Report
from fairseq_curriculum.evaluation.scoring import score
from fairseq_curriculum.evaluation.significance import Comparison, Score
from fairseq_curriculum.evaluation.thirds import Third

__all__ = ["METRICS", "Comparison", "Report", "Runs", "Score", "Third", "score"]
