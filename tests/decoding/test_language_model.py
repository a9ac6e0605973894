import math

import pytest

from decoding.scripted import answering
from fairseq_curriculum.decoding.language_model import LanguageModel


def learnt(*texts):
    return LanguageModel.learn(("", text) for text in texts)


def test_probabilities_by_hand(tmp_path):
    learnt("a b", "a b", "a c").write(tmp_path)
    model = LanguageModel.read(tmp_path)
    # 9 words with the ends. Each count loses 0.8, and a run that occurs once is left out.
    a = end = 2.2 / 9
    b, c = 1.2 / 9, 0.2 / 9
    first = 2.2 / 3 + 0.8 / 3 * (2.2 / 3 + 0.8 / 3 * a)
    then_b = 1.2 / 3 + 1.8 / 3 * (1.2 / 3 + 1.8 / 3 * b)
    last = 1.2 / 2 + 0.8 / 2 * (1.2 / 2 + 0.8 / 2 * end)
    by_hand = [first * then_b * last, first * 0.6 * 0.6 * c * end, first * 0.6 * 0.6 * 1e-9 * end]
    found, words = model.log_probabilities(("", text) for text in ["a b", "a c", "a z"])
    assert found.tolist() == pytest.approx(list(map(math.log, by_hand)), abs=1e-4)
    assert words.tolist() == [3, 3, 3]


def test_a_known_word_gains_but_dropping_an_unknown_one_or_changing_a_number_does_not():
    model = learnt(*["we saw 12 red cats"] * 3)
    first, *others = (
        "we saw 75 rde cats",
        "we saw 75 red cats",
        "we saw 75 cats",
        "we saw 12 rde cats",
    )
    ((_, mended, dropped, renumbered),) = model.gains([("", [first, *others])])
    assert mended > 10 and dropped == renumbered == 0


def test_each_style_begins_its_sentences_in_its_own_way():
    model = LanguageModel.learn([("formal", "Hello ."), ("casual", "Hey .")] * 3)
    beams = [(style, ["Hello .", "Hey ."]) for style in ("casual", "formal", "casual")]
    assert [gain > 0 for _, gain in model.gains(beams * 70)] == [True, False, True] * 70


def test_it_reorders_a_beam_unless_its_weight_is_0(rewriter):
    beam = ["Please cal me today.", "Please call me today."]
    paraphraser, _ = answering(rewriter, lambda shown: beam)
    paraphraser._vocabulary.language_model = learnt(*beam[1:] * 3)
    assert paraphraser.folder.settings["decoding"]["lm_weight"] == 0.15
    assert paraphraser("pls ring me", lm_weight=1, verbatim=False) == beam[1:]
    assert paraphraser("pls ring me", lm_weight=0, verbatim=False) == beam[:1]
