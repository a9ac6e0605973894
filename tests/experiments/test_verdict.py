"""The verdict's wording, from given differences."""

from types import SimpleNamespace

import pytest

from fairseq_curriculum.experiments.recipe.loading import load_recipe
from fairseq_curriculum.experiments.report.seeds import Difference
from fairseq_curriculum.experiments.report.verdict import _answer


@pytest.mark.parametrize(
    ("p", "corrected", "named"), [(0.03, 0.06, True), (0.06, 0.12, False), (0.01, 0.02, False)]
)
def test_an_arm_that_only_the_correction_holds_back_is_named(p, corrected, named):
    recipe = load_recipe("compare")
    differences = {
        "edit-distance": Difference(8, 0.001, (1, 15), p, corrected),
        "length": Difference(0, 0.5, (-4, 4), 0.9, 0.9),
    }
    results = SimpleNamespace(
        recipe=recipe,
        metric="bleu",
        pooled="test",
        decoding="beam5",
        systems={arm.name: SimpleNamespace(arm=arm) for arm in recipe.arms},
        differences=lambda test, decoding, control="": {} if control else differences,
    )
    said = " ".join(_answer(results))
    assert ("several comparisons, edit-distance (+8.00) would count" in said) == named
