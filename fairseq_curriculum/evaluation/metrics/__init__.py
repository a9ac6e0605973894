"""Every metric. A new one is a file here that defines a `Metric`, and an entry in this list."""

from collections.abc import Iterable

from fairseq_curriculum import moved
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics import (
    bleu,
    chrf,
    gleu,
    meteor,
    overlap,
    sari,
    word_vectors,
)

BY_NAME = {
    metric.name: metric
    for metric in (
        bleu.BLEU4,
        bleu.BLEU2,
        meteor.METEOR,
        overlap.ROUGE_L,
        overlap.ROUGE_L_COCO,
        word_vectors.EACS,
        word_vectors.GMS,
        bleu.SELF_BLEU,
        bleu.IBLEU,
        overlap.PINC,
        overlap.COPY_RATE,
        bleu.TOKENISED_BLEU,
        chrf.CHRF,
        sari.SARI,
        gleu.GLEU,
    )
}
METRICS = {name: metric.heading for name, metric in BY_NAME.items() if metric.default}
"""The default metrics' headings, by name."""


def choose(names: Iterable[str] | None) -> list[str]:
    """The named metrics, each once; the default ones for None."""
    if names is None:
        return list(METRICS)
    names = names.split(",") if isinstance(names, str) else names
    chosen = list(dict.fromkeys(name.strip().lower() for name in names if name.strip()))
    if not chosen or not set(chosen) <= set(BY_NAME):
        unknown = ", ".join(repr(name) for name in chosen if name not in BY_NAME) or "''"
        raise UserError(f"no metric is named {unknown}; choose from {', '.join(BY_NAME)}")
    return chosen


__getattr__ = moved.former_module(__name__)
