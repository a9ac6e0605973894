"""The judges with real models. Each test skips where its model cannot be downloaded."""

import csv

import pytest
from scipy.stats import spearmanr

from fairseq_curriculum.evaluation import score
from fairseq_curriculum.evaluation.metrics import MODELS
from judges.models import skipped_without_the_hub
from support import real_data

pytestmark = pytest.mark.slow

# Written and model-labelled for this test: a source, a rewording, and a change of meaning.
CASES = {
    "negation": (
        "The museum is open on Mondays.",
        "On Mondays the museum is open.",
        "The museum is not open on Mondays.",
    ),
    "number": (
        "She bought three tickets for the concert.",
        "She purchased three tickets to the concert.",
        "She bought five tickets for the concert.",
    ),
    "name": (
        "Maria repaired the old bicycle.",
        "The old bicycle was repaired by Maria.",
        "Susan repaired the old bicycle.",
    ),
    "dropped clause": (
        "He missed the train because his alarm did not ring.",
        "Because his alarm did not ring, he missed the train.",
        "He missed the train.",
    ),
    "added clause": (
        "The children played in the garden.",
        "The kids played in the garden.",
        "The children played in the garden while their father cooked dinner.",
    ),
}
SOURCES, REWORDED, CHANGED = zip(*CASES.values(), strict=True)


def scored(systems, **options):
    with skipped_without_the_hub():
        return score(systems, **options, resamples=40)


def each(report, metric, system):
    return [row[metric] for row in report.per_sentence() if row["system"] == system]


def test_faithful_passes_a_rewording_and_fails_a_changed_negation_number_name_or_clause():
    systems = {"reworded": REWORDED, "changed": CHANGED}
    report = scored(systems, source=SOURCES, references=[REWORDED], metrics="faithful")
    assert [row["faithful"].score for row in report.systems.values()] == [100, 0, 100]
    assert not any("not beat" in note for note in report.notes)


def test_similarity_is_sentence_transformers_and_agrees_with_people_on_sts_b():
    from sentence_transformers import SentenceTransformer

    with real_data("oracles/stsb/test.csv").open(encoding="utf-8", newline="") as file:
        first, second, ratings = zip(*list(csv.reader(file))[::20], strict=True)
    report = scored({"a": second}, source=first, references=[first], metrics="similarity")
    found, theirs = each(report, "similarity", "a"), SentenceTransformer(MODELS["similarity"])
    expected = theirs.similarity_pairwise(theirs.encode(first), theirs.encode(second))
    assert found == pytest.approx(100 * expected, abs=1e-3)
    # The published figure for all 1,379 pairs is 0.820; this is two standard errors for 69.
    assert spearmanr(found, list(map(float, ratings))).statistic == pytest.approx(0.82, abs=0.09)


def test_bertscore_is_its_packages_with_the_layer_that_the_package_chooses():
    import bert_score

    name = "distilbert/distilbert-base-uncased"
    references = [SOURCES, REWORDED]
    report = scored(
        {"a": CHANGED},
        source=SOURCES,
        references=references,
        metrics="bleu",
        models={"bertscore": name},
    )
    layer = bert_score.utils.model2layers["distilbert-base-uncased"]
    groups = list(map(list, zip(*references, strict=True)))
    expected = bert_score.score(list(CHANGED), groups, model_type=name, num_layers=layer)[2]
    assert each(report, "bertscore", "a") == pytest.approx(100 * expected, abs=1e-3)


def test_every_known_layer_is_the_packages():
    import bert_score

    from fairseq_curriculum.judges.token_matching import LAYERS

    theirs = {name.rpartition("/")[2]: n for name, n in bert_score.utils.model2layers.items()}
    assert LAYERS.items() <= theirs.items()
