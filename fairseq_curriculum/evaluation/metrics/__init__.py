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
MODELS = {name: metric.model for name, metric in BY_NAME.items() if metric.model}
"""The default model of each metric that has one."""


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


def with_implied(names: list[str], given: Resources) -> list[str]:
    """Adds the metrics whose own settings are given, and those that others are read beside."""
    for name, model in given.models.items():
        if name not in MODELS:
            raise UserError(f"{name!r} takes no model; name one for {', '.join(MODELS)}")
        if not model.strip():
            raise UserError(f"the model for {name} is empty; give a model's name or folder")
    names = [*names, *given.models]
    names += [judged.BERTSCORE.name] * (given.bertscore_layer is not None)
    names += [judged.CLASSIFIER.name] * (given.classifier is not None)
    names = list(dict.fromkeys(names))
    for name in names[::-1]:
        if (beside := BY_NAME[name].beside) and beside not in names:
            names.insert(names.index(name) + 1, beside)
    return names


def check_settings(names: list[str], given: Resources) -> None:
    for name in names:
        if check := BY_NAME[name].check:
            check(given)
