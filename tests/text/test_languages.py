import pytest

from corpora.helpers import prepare_text, save, table
from fairseq_curriculum.text.moses import MosesPipeline
from fairseq_curriculum.text.words import Wording

ENGLISH = [("whats the time", "What is the time?"), ("u there", "Are you there?")]
INDONESIAN = [("no hp sy brp", "nomor hp saya berapa"), ("blm sampe", "belum sampai")]
DUTCH = [("wat is dat", "Wat is dat?"), ("was ie in de tuin of nie", "Was hij in de tuin of niet?")]


@pytest.mark.parametrize(
    "pairs, options, language",
    [
        (ENGLISH, (), "en"),
        (INDONESIAN, (), "und"),
        (DUTCH, (), "und"),
        (INDONESIAN, ("--language", "id"), "id"),
        (INDONESIAN, ("--language", "ms-Latn-MY", "--words"), "ms-Latn-MY"),
    ],
)
def test_only_english_is_recorded_as_english(tmp_path, pairs, options, language):
    path = save(tmp_path / "pairs.csv", table([("source", "target"), *pairs]))
    sizes = ("--valid-size", 1, "--test-size", 0)
    folder = prepare_text("pairs", path, tmp_path / "out", *sizes, *options)
    assert folder.pipeline.language == language


@pytest.mark.parametrize("tag, negations", [("en-GB", 1), ("EN_us", 1), ("und", 0), ("enm", 0)])
def test_a_regions_english_is_english(tag, negations):
    assert Wording("no tea", tag).negations == negations


def test_moses_follows_the_language_of_a_tag_and_is_english_by_default():
    def tokens(tag):
        return MosesPipeline(language=tag).tokenize("l'eau")

    assert tokens("fr-CA") == ["l'", "eau"] and tokens("und") == tokens("en") == ["l", "'eau"]
