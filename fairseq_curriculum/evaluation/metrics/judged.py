"""The metrics that ask a pretrained model. `judges`, and so torch, is imported only when used."""

from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import (
    Measurement,
    Metric,
    Truncation,
    sentence_mean,
)
from fairseq_curriculum.evaluation.metrics.texts import VERSION, Texts

MODELS = {
    "bertscore": "FacebookAI/roberta-large",
    "similarity": "sentence-transformers/all-MiniLM-L6-v2",
    "faithful": "cross-encoder/nli-MiniLM2-L6-H768",
}


def _judges() -> Any:
    from fairseq_curriculum import judges

    return judges


def _bertscore(texts: Texts) -> Measurement:
    judge, cased = texts.judges.pop("bertscore"), texts.cased
    groups = list(zip(zip(*cased.outputs, strict=True), cased.references, strict=True))
    values = judge.best_f1(groups, title=BERTSCORE.heading).T
    settings = [f"layer:{judge.layer}", f"space:{'yes' if judge.space else 'no'}"]
    return _mean(values, texts, judge, texts.nrefs, *settings, "idf:no", "rescale:no")


def _similarity(texts: Texts) -> Measurement:
    judge = texts.judges.pop("similarity")
    values = judge.cosines(_with_sources(texts), title=SIMILARITY.heading)
    return _mean(values, texts, judge, "against:source", f"pooling:{judge.pooling}")


def _faithful(texts: Texts) -> Measurement:
    judge = texts.judges.pop("faithful")
    chances = judge.mutual(_with_sources(texts), title=FAITHFUL.heading)
    settings = ["against:source", f"both-ways:{judge.threshold}"]
    measured = _mean(chances > judge.threshold, texts, judge, *settings)
    return replace(measured, by_sentence=100 * chances.reshape(len(texts.outputs), -1))


def _classifier(wanted: str) -> Any:
    name, _, label = wanted.rpartition(":")
    if not Path(name).is_dir():  # a folder's name may hold a colon, and so may a label
        name, _, label = wanted.partition(":")
    if not name or not label:
        problem = f"the classifier is {wanted!r}" if wanted else "no classifier is named"
        raise UserError(
            f"{problem}; give --classifier NAME:LABEL, with a model's name or folder and one of "
            "its labels"
        )
    return _judges().Classifier(name, label)


def _labelled(texts: Texts) -> Measurement:
    judge = texts.judges.pop("classifier")
    outputs = [output for run in texts.cased.outputs for output in run]
    filled, found = np.array(list(map(bool, outputs))), np.zeros((2, len(outputs)))
    found[:, filled] = judge.classify(list(filter(None, outputs)), title=CLASSIFIER.heading)
    chances, given = found.reshape(2, len(texts.outputs), -1)
    measured = _mean(given, texts, judge, f"label:{judge.label}")
    remark = (
        f"The classifier column is the share of outputs that {judge.name} labels {judge.label}."
    )
    return replace(measured, by_sentence=100 * chances, remark=remark)


def _with_sources(texts: Texts) -> list[tuple[str, str]]:
    sources, _, outputs = texts.cased
    return [pair for run in outputs for pair in zip(sources, run, strict=True)]


def _mean(values: Any, texts: Texts, judge: Any, *settings: str) -> Measurement:
    """`values` holds each run's sentences in turn."""
    versions = [f"transformers:{version('transformers')}", VERSION]
    signature = "|".join([f"model:{judge.name}", *settings, texts.tokenizer.case, *versions])
    measured = sentence_mean(values.reshape(len(texts.outputs), -1).astype(np.float64), signature)
    return replace(measured, truncation=Truncation(judge.cut, judge.read, judge.limit))


_against_source = partial(Metric, descriptive=True, beside="pinc", default=False)

BERTSCORE = Metric(
    "bertscore",
    "BERTScore",
    _bertscore,
    default=False,
    judge=lambda given: _judges().TokenMatching(
        given.bertscore_model or MODELS["bertscore"], given.bertscore_layer
    ),
)
SIMILARITY = _against_source(
    "similarity",
    "similarity",
    _similarity,
    judge=lambda given: _judges().Similarity(given.similarity_model or MODELS["similarity"]),
)
FAITHFUL = _against_source(
    "faithful",
    "faithful",
    _faithful,
    judge=lambda given: _judges().Entailment(given.faithful_model or MODELS["faithful"]),
)
CLASSIFIER = Metric(
    "classifier",
    "classifier",
    _labelled,
    descriptive=True,  # whether more of a label is better depends on the label
    default=False,
    judge=lambda given: _classifier(given.classifier or ""),
)
