"""`score`: from systems' outputs to a report. It lives in `evaluation`, which `export` uses too."""

from fairseq_curriculum.evaluation.options import ScoreOptions
from fairseq_curriculum.evaluation.scoring import score

__all__ = ["ScoreOptions", "score"]
