import pytest

from decoding.scripted import assert_scored_as_alone, query_for, scripted
from decoding.trained import ENGINES, HELD_OUT, command, needs_ctranslate2
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.engines.engine import Sampling, Search
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.errors import UserError

LINES = HELD_OUT[:6]
HOT = {"sample": True, "temperature": 3}


@pytest.mark.parametrize("temperature, share", [(None, 0.8), (0.5, 16 / 17), (2, 2 / 3)])
def test_draws_follow_the_models_probabilities_at_the_temperature(model, temperature, share):
    """The odds of 4 to 1 are raised to the power of 1 / temperature."""
    paraphraser = scripted(model, {"the car": 4, "my car": 1})
    found = paraphraser(["hi"] * 600, sample=True, temperature=temperature, seed=1, beam=3)
    assert found.count(["the car"]) / 600 == pytest.approx(share, abs=0.06)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_seed_repeats_its_draws_however_the_input_is_chunked(model, engine):
    paraphraser = Paraphraser.load(model, engine=engine, threads=1)
    first = paraphraser(LINES, seed=1, **HOT)
    assert first != paraphraser(LINES, seed=2, **HOT)
    assert paraphraser(LINES, **HOT) != paraphraser(LINES, **HOT)
    chunks = paraphraser.stream_chunks([LINES[:1], LINES[1:]], seed=1, **HOT)
    assert [result.texts for chunk in chunks for result in chunk] == first
    flags = ("--sample", "--temperature", 3, "--seed", 1, "--engine", engine)
    out = command("paraphrase", model, *flags, stdin="\n".join(LINES))[1]
    assert [[line] for line in out.splitlines()] == first


@pytest.mark.parametrize("engine", ENGINES)
def test_a_repeated_line_gets_new_draws(model, engine):
    paraphraser = Paraphraser.load(model, engine=engine)
    found = paraphraser(LINES[:1] * 5, seed=1, **HOT)
    assert len({texts[0] for texts in found}) > 1
    # With one draw a line, shuffling the draws cannot hide that they repeat.
    found = paraphraser(LINES[:1] * 5, seed=1, beam=1, mode="rewrite", **HOT)
    assert len({texts[0] for texts in found}) > 2


@needs_ctranslate2
def test_threads_do_not_repeat_each_others_draws(model, monkeypatch):
    from fairseq_curriculum.decoding.engines import ctranslate2_engine

    monkeypatch.setattr(ctranslate2_engine, "_BATCH_TOKENS", 1)  # a batch for each line
    engine = Paraphraser.load(model, engine="ctranslate2", threads=2)._engine(CallOptions())
    search = Search(beam=1, max_length=20, sampling=Sampling(100, None))
    found = engine.search([query_for(model, LINES[0])] * 60, search)
    # Draws this hot are nearly uniform, so only those that end at once can coincide.
    assert len({tuple(beam[0].tokens) for beam in found}) > 50


@pytest.mark.parametrize("engine", ENGINES)
def test_a_draws_score_is_free_of_the_temperature(model, engine):
    # CTranslate2's scores are off by about 0.01, and by 0.02 on a rare draw of two tokens.
    draws = {"sample": True, "temperature": 2, "seed": 1}
    assert_scored_as_alone(model, LINES, engine=engine, within=0.05, **draws)


def test_draws_honour_avoid_and_keep(model):
    paraphraser = scripted(model, {"the old car": 9, "the red bike": 9, "a red car": 1})
    found = paraphraser(["my car"] * 5, sample=True, seed=1, avoid=["old"], keep=["car"])
    assert found == [["a red car"]] * 5


@pytest.mark.parametrize(
    "options, message",
    [
        ({"temperature": 2}, "add --sample"),
        ({"seed": 0}, "add --sample"),
        ({"sample": True, "temperature": 0}, "from 0.01 to 100"),
        ({"sample": True, "temperature": float("nan")}, "from 0.01 to 100"),
        ({"sample": True, "seed": -1}, "whole number from 0"),
        ({"sample": "no"}, "True or False"),
        ({"split_sentences": True}, "auto, always, never"),
    ],
)
def test_bad_options_are_refused(paraphraser, options, message):
    with pytest.raises(UserError, match=message):
        paraphraser("hi", **options)
