"""The metrics that ask a pretrained model. `meaning`, and so torch, is imported only when used."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum import __version__
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.metrics.metric import (
    Measurement,
    Metric,
    Truncation,
    sentence_mean,
)
from fairseq_curriculum.evaluation.metrics.texts import Texts

if TYPE_CHECKING:
    from fairseq_curriculum.evaluation.options import ScoreOptions
    from fairseq_curriculum.judges.classifier import Classifier
    from fairseq_curriculum.judges.entailment import Entailment
    from fairseq_curriculum.judges.judge import Judge
    from fairseq_curriculum.judges.similarity import Similarity
    from fairseq_curriculum.judges.token_matching import TokenMatching

MODELS = {
    "bertscore": "FacebookAI/roberta-large",
    "similarity": "sentence-transformers/all-MiniLM-L6-v2",
    "faithful": "cross-encoder/nli-MiniLM2-L6-H768",
}


def _token_matching(given: "ScoreOptions") -> "TokenMatching":
    from fairseq_curriculum.judges.token_matching import TokenMatching

    return TokenMatching(given.bertscore_model or MODELS["bertscore"], given.bertscore_layer)


def _bertscore(texts: Texts) -> Measurement:
    judge = _token_matching(texts.options)
    groups = [
        ([texts.cased(run[index]) for run in texts.raw_outputs], list(map(texts.cased, references)))
        for index, references in enumerate(texts.raw_references)
    ]
    values = judge.best_f1(groups, title=BERTSCORE.heading).T
    settings = [f"layer:{judge.layer}", f"space:{'yes' if judge.space else 'no'}"]
    return _mean(values, texts, judge, texts.nrefs, *settings, "idf:no", "rescale:no")


def _embedder(given: "ScoreOptions") -> "Similarity":
    from fairseq_curriculum.judges.similarity import Similarity

    return Similarity(given.similarity_model or MODELS["similarity"])


def _similarity(texts: Texts) -> Measurement:
    judge = _embedder(texts.options)
    values = judge.cosines(_with_sources(texts), title=SIMILARITY.heading)
    return _mean(values, texts, judge, "against:source", f"pooling:{judge.pooling.mode}")


def _entailment(given: "ScoreOptions") -> "Entailment":
    from fairseq_curriculum.judges.entailment import Entailment

    return Entailment(given.faithful_model or MODELS["faithful"])


def _faithful(texts: Texts) -> Measurement:
    from fairseq_curriculum.judges.entailment import THRESHOLD

    judge = _entailment(texts.options)
    chances = judge.mutual(_with_sources(texts), title=FAITHFUL.heading)
    measured = _mean(chances > THRESHOLD, texts, judge, "against:source", f"both-ways:{THRESHOLD}")
    return replace(measured, by_sentence=100 * chances.reshape(len(texts.outputs), -1))


def _classifier(given: "ScoreOptions") -> "Classifier":
    wanted = given.classifier or ""
    name, _, label = wanted.rpartition(":")
    if not Path(name).is_dir():  # a folder's name may hold a colon, and so may a label
        name, _, label = wanted.partition(":")
    if not name or not label:
        problem = f"the classifier is {wanted!r}" if wanted else "no classifier is named"
        raise UserError(
            f"{problem}; give --classifier NAME:LABEL, with a model's name or folder and one of "
            "its labels"
        )
    from fairseq_curriculum.judges.classifier import Classifier

    return Classifier(name, label)


def _labelled(texts: Texts) -> Measurement:
    judge = _classifier(texts.options)
    outputs = [texts.cased(output) for run in texts.raw_outputs for output in run]
    filled, found = np.array(list(map(bool, outputs))), np.zeros((2, len(outputs)))
    found[:, filled] = judge.classify(list(filter(None, outputs)), title=CLASSIFIER.heading)
    chances, given = found.reshape(2, len(texts.outputs), -1)
    return replace(
        _mean(given, texts, judge, f"label:{judge.label}"),
        by_sentence=100 * chances,
        remark=f"The classifier column is the share of outputs that {judge.name} labels "
        f"{judge.label}.",
    )


def _with_sources(texts: Texts) -> Sequence[tuple[str, str]]:
    pairs = (pair for run in texts.raw_outputs for pair in zip(texts.raw_sources, run, strict=True))
    return [(texts.cased(source), texts.cased(output)) for source, output in pairs]


def _mean(values: NDArray[np.generic], texts: Texts, judge: "Judge", *settings: str) -> Measurement:
    """`values` holds each run's sentences in turn."""
    versions = [f"transformers:{version('transformers')}", f"fairseq-curriculum:{__version__}"]
    signature = "|".join([f"model:{judge.name}", *settings, texts.tokenizer.case, *versions])
    measured = sentence_mean(values.reshape(len(texts.outputs), -1).astype(np.float64), signature)
    return replace(measured, truncation=Truncation(judge.cut, judge.read, judge.limit))


BERTSCORE = Metric(
    "bertscore",
    "BERTScore",
    _bertscore,
    default=False,
    check=_token_matching,
)
SIMILARITY = Metric(
    "similarity",
    "similarity",
    _similarity,
    descriptive=True,
    beside="pinc",
    default=False,
    check=_embedder,
)
FAITHFUL = Metric(
    "faithful",
    "faithful",
    _faithful,
    descriptive=True,
    beside="pinc",
    default=False,
    check=_entailment,
)
# Whether more of a label is better depends on the label.
CLASSIFIER = Metric(
    "classifier", "classifier", _labelled, descriptive=True, default=False, check=_classifier
)
