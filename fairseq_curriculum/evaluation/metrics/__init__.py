"""Every metric. A new one is a file here that defines a `Metric`, and an entry in this list."""

from collections.abc import Iterable

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics import (
    bleu,
    chrf,
    gleu,
    judged,
    meteor,
    overlap,
    sari,
    word_vectors,
)
from fairseq_curriculum.evaluation.metrics.judged import MODELS as MODELS
from fairseq_curriculum.evaluation.metrics.texts import Resources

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
        judged.BERTSCORE,
        judged.SIMILARITY,
        judged.FAITHFUL,
        judged.CLASSIFIER,
    )
}
METRICS = {name: metric.heading for name, metric in BY_NAME.items() if metric.default}
"""The default metrics' headings, by name."""


def choose(names: Iterable[str]) -> list[str]:
    """The named metrics, each once. An entry may name several, with commas between them."""
    named = (name.strip().lower() for name in ",".join(names).split(","))
    chosen = list(dict.fromkeys(filter(None, named)))
    if not chosen or not set(chosen) <= set(BY_NAME):
        unknown = ", ".join(repr(name) for name in chosen if name not in BY_NAME) or "''"
        raise UserError(f"no metric is named {unknown}; choose from {', '.join(BY_NAME)}")
    return chosen


def with_implied(names: list[str], given: Resources) -> list[str]:
    return names


def check_settings(names: list[str], given: Resources) -> None:
    from fairseq_curriculum.evaluation.options import ScoreOptions

    models = {f"{metric}_model": model for metric, model in given.pop("models").items()}
    ScoreOptions.of({"metrics": names} | models | given).check()
