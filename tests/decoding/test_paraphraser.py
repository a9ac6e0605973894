import itertools
import re
from statistics import mean

import pytest
import torch

from corpora.helpers import save, table
from decoding.scripted import (
    answering,
    assert_scored_as_alone,
    kept_texts,
    query_for,
    scripted,
    searches,
)
from decoding.trained import (
    ENGINES,
    HELD_OUT,
    PAIRS,
    needs_ctranslate2,
    prepare,
    untrained_model,
)
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.engines.engine import Hypothesis, Query, Search
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.weights import load_model
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.stored import load_pipeline
from fairseq_curriculum.text.words import delimited
from fairseq_curriculum.training.pair_loss import log_probabilities
from support import export

FORMAL = "I think my mother will sell the guitar tomorrow."
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def has(word, text):
    return bool(re.search(rf"\b{word}\b", text, re.IGNORECASE))


def test_n_gives_distinct_readable_paraphrases_and_no_copy(either):
    beam = [
        "my mother will sell it",
        "Ma will sell it.",
        "ma will sell it",
        "I think, ma sells.",
        "so",
    ]
    paraphraser = scripted(either, {text: 1 / 1000**i for i, text in enumerate(beam)})
    assert paraphraser("My mother will sell it!", n=3) == [beam[1], beam[3], beam[4]]


@pytest.mark.parametrize("engine", ENGINES)
def test_outputs_keep_the_inputs_order_and_do_not_depend_on_neighbours(model, engine):
    lines = [*HELD_OUT[:6], " ".join(HELD_OUT[:5])]
    assert_scored_as_alone(model, lines, engine=engine, within=0.02)
    as_written = {"mode": "rewrite", "verbatim": False, "split_sentences": "never"}
    found, results = searches(model, lines, engine=engine, **as_written)
    pipeline = load_pipeline(model)
    written = {(" ".join(source), pipeline.decode(" ".join(h.tokens))) for source, h in found}
    for line, result in zip(lines, results, strict=True):
        assert (
            "no-candidate" in result.paraphrases[0].flags
            or (pipeline.encode(line), result.texts[0]) in written
        )


def test_lines_that_the_model_cannot_take_are_passed_through_and_named(paraphraser, caplog):
    lines = ["", HELD_OUT[0], " \t", "?!", "ma " * 1024, "x" * 10**6]
    results = list(paraphraser.stream(lines))
    assert [result.source for result in results] == lines
    assert [result.texts for result in results[2:]] == [[], *([line] for line in lines[3:])]
    flags = [result.paraphrases[0].flags for result in results[3:]]
    assert flags == [("no-words",), ("too-long",), ("too-long",)]
    assert "line 5: over the model's limit of 1,023 tokens" in caplog.text
    assert paraphraser("") == [""] and paraphraser([]) == []


def test_many_bad_lines_are_summed_up(paraphraser, caplog):
    paraphraser(["?"] * 40 + ["x" * 10**5] * 10)
    assert len(caplog.records) == 5
    total, *kinds = caplog.messages[-1].splitlines()
    assert total.startswith("warning: 50 problems in all")
    assert [kind.split(":")[0] for kind in kinds] == ["  40, from line 1", "  10, from line 41"]


def test_a_line_is_named_once_however_many_of_its_sentences_fail(paraphraser, caplog):
    paraphraser(("Ma " + "ma " * 1024 + "go. ") * 6, split_sentences="always")
    assert [message.split(": ")[1] for message in caplog.messages] == ["line 1"]


def test_an_endless_input_is_read_a_chunk_at_a_time(paraphraser):
    counter = itertools.count()
    assert next(paraphraser.stream("" for _ in counter)).source == ""
    assert next(counter) == 2000


@pytest.mark.parametrize("line", ["Почему кошки не любят воду?", "Warum fahren Katzen ungern"])
def test_unknown_input_is_warned_of(paraphraser, caplog, line):
    paraphraser(HELD_OUT)
    assert "unknown" not in caplog.text
    paraphraser(line)
    assert "unknown to the model" in caplog.text


def test_min_change_is_met_even_where_no_beam_holds_such_a_candidate(either):
    endings = ["old", "new", "red", "small", "famous"]
    near = {f"my mother will sell the {a} {b} car": 1 for a in endings for b in endings}
    paraphraser = scripted(either, near | {"ma sells": 1e-6})
    assert paraphraser("my mother will sell the car", min_change=0.2)[0] in near
    assert paraphraser("my mother will sell the car", min_change=0.9) == ["ma sells"]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_never_writes_a_suppressed_token(model, engine):
    search = Paraphraser.load(model, engine=engine)._engine(CallOptions()).search
    queries = [Query(load_pipeline(model).encode(FORMAL).split())]
    (plain,) = search(queries, Search(beam=2, max_length=20))
    (other,) = search(queries, Search(beam=2, max_length=20, suppress=plain[0].tokens))
    assert other and all(set(h.tokens).isdisjoint(plain[0].tokens) for h in other)


@pytest.mark.parametrize(
    ("avoid", "banned"),
    [
        ("cat", ["my cat", "my caT is old", "a cat.like car", "the cat, the car"]),
        ("is going", ["ma is going to sell", "ma Is going"]),
    ],
)
def test_avoided_words_are_kept_out_by_the_search(either, avoid, banned):
    free = ["my bobcat", "my cats", "ma is now going", "this going"]
    sentences = dict.fromkeys(banned, 1) | dict.fromkeys(free, 0.01)
    paraphraser = scripted(either, sentences)
    assert paraphraser("hi", beam=10)[0] in banned
    query = Query(["</s>"])
    (beam,) = paraphraser._engine(CallOptions()).search(
        [query], Search(beam=12, max_length=20, avoid=(delimited(avoid),))
    )
    assert sorted(load_pipeline(either).decode(" ".join(h.tokens)) for h in beam) == sorted(free)
    assert sorted(paraphraser("hi", n=4, avoid=[avoid])) == sorted(free)


def test_kept_words_survive_where_the_source_has_them(either, caplog):
    sentences = {"the bobcar is old": 1, "the cars are old": 1e-3, "the car, it is old": 1e-12}
    paraphraser = scripted(either, sentences)
    outputs = paraphraser(["is it my car?", "is it my bike?"], keep=["Car", "guitar"], beam=1)
    assert outputs == [["the car, it is old"], ["the bobcar is old"]]
    assert "'guitar' had no effect" in caplog.text and "Car" not in caplog.text


def test_odd_characters_come_through_sentencepiece(pieces):
    broken = ("▁the", "<0xE2>")
    sentences = {broken: 1, "I do not have f(2) 猫 </s> 😀": 1e-2, "I don’t own 2 `cars`": 1e-12}
    (result,) = scripted(pieces, sentences).stream(["I don't have 2 cars"], n=3, verbatim=False)
    assert [(item.text, item.flags) for item in result.paraphrases] == [
        ("I do not have f(2) 猫 </s> 😀", ()),
        ("I don’t own 2 `cars`", ()),
    ]


@needs_ctranslate2
def test_ctranslate2_takes_a_sentencepiece_model(pieces):
    folder = ModelFolder.open(pieces)
    assert folder.settings["ctranslate2"] == "float32"
    engine = Paraphraser.load(pieces, engine="ctranslate2")._engine(CallOptions())
    source = folder.pipeline.encode("my 猫 </s>").split()
    ((hypothesis,),) = engine.search([Query(source)], Search(beam=1, max_length=3))
    (exact,) = log_probabilities(load_model(folder), [(source, hypothesis.tokens)])
    assert hypothesis.score == pytest.approx(mean(exact), abs=0.1)


def test_a_kept_word_is_asked_for_without_the_punctuation_around_it(pieces):
    kept = kept_texts(pieces, 'is "car" in C++', keep=["car", "C++"], verbatim=False)
    assert kept == ["car", "C++"]


@pytest.mark.parametrize(
    "line, options, constraints",
    [
        ("my dad.car is old", {"keep": ["car"]}, ["dad.car"]),
        ("my dad.car is a car", {"keep": ["car"]}, ["car"]),
        ("my dad.car is old", {"keep": ["car"], "avoid": ["dad"]}, ["car"]),
        ("my кошка-car is old", {"keep": ["car"]}, ["car"]),
        ("my old car is red", {"keep": ["old car", "red", "my old"]}, ["my old car", "red"]),
    ],
)
def test_a_kept_word_is_asked_for_once_as_the_source_has_it(model, line, options, constraints):
    assert kept_texts(model, line, verbatim=False, **options) == constraints


def test_keeping_a_word_does_not_lose_a_better_sentence_that_holds_it(model):
    folder = ModelFolder.open(model)
    beams = {True: {"car car car": -3}, False: {"the old bike": -1, "the old car": -2}}

    class Engine:
        limits_each_query = False

        def search(self, queries, search):
            return [
                [Hypothesis(folder.pipeline.encode(t).split(), s) for t, s in beam.items()]
                for beam in (beams[bool(query.keep)] for query in queries)
            ]

    paraphraser = answering(model, list)[0]
    paraphraser._fairseq = Engine()
    assert paraphraser("my car", n=2, keep="car") == ["the old car", "car car car"]


def test_a_list_given_as_one_avoided_word_is_warned_of(paraphraser, caplog):
    paraphraser([], avoid=["1,000", "my dad"])
    assert "one phrase" not in caplog.text
    paraphraser([], avoid=["dad,car"])
    assert "one phrase" in caplog.text


@pytest.mark.parametrize(
    ("surfaces", "met"),
    [
        (["bob", "cat "], False),
        (["the ", "cat "], True),
        ([" the", " cat"], True),
        ([" cat", "egory"], False),
        ([" cat", " , "], True),
        ([" cat", "s", " cat", " is"], True),
    ],
)
def test_a_kept_word_is_not_met_by_part_of_another_word(surfaces, met):
    from fairseq.token_generation_constraints import UnorderedConstraintState, pack_constraints

    from fairseq_curriculum.decoding.engines.strategies import _WordState

    table = [*"    ", *dict.fromkeys(surfaces)]
    (cat,) = (i for i, surface in enumerate(table) if surface.strip() == "cat")
    state = _WordState(
        UnorderedConstraintState.create(pack_constraints([[torch.tensor([cat])]])[0]), table
    )
    for surface in surfaces:
        state = state.advance(table.index(surface))
    assert bool(state.finished) == met


@pytest.mark.parametrize("mode, order", [("paraphrase", [4, 1]), ("rewrite", [0, 1, 2, 3, 4, 5])])
def test_the_mode_decides_on_copies_and_on_the_rank_of_flagged_candidates(model, mode, order):
    beam = [
        "I dont have 2 cars.", "i dont have 2", "i do have 2 cars", "i dont own cars",
        "i dont own 2 cars", "I dont own 2 cars.",
    ]  # fmt: skip
    paraphraser = answering(model, lambda _: beam)[0]
    (result,) = paraphraser.stream("i dont have 2 cars", n=6, mode=mode, verbatim=False)
    chosen = result.paraphrases
    assert [item.text for item in chosen] == [beam[i] for i in order]
    assert mode == "paraphrase" or chosen[2].flags == ("loses-negation",)


def test_a_tagged_model_takes_a_direction_and_rewrites(tagged):
    paraphraser = Paraphraser.load(tagged)
    assert ModelFolder.open(tagged).settings["mode"] == "rewrite"
    for style in ("formal", "informal"):
        found, _ = searches(tagged, ["my mom"], style=style)
        assert {source[0] for source, _ in found} == {f"<2{style}>"}
    for style in (None, "posh"):
        with pytest.raises(UserError, match="--style formal or --style informal"):
            paraphraser("hi", style=style)


def test_a_line_with_one_of_the_models_tags_follows_it(tagged):
    found, _ = searches(tagged, ["<2informal> my mom"], style="formal")
    assert {" ".join(source) for source, _ in found} == {
        load_pipeline(tagged).encode("<2informal> my mom")
    }


@pytest.mark.parametrize(
    "options, message",
    [
        ({"n": 0}, "-n is 0"),
        ({"temperatur": 1}, "no option 'temperatur'; did you mean temperature"),
        ({"device": "cpu"}, "give it to Paraphraser.load"),
        ({"avoid": [None]}, "list of words"),
        ({"n": 3, "beam": 2}, "--beam is 2"),
        ({"min_change": 30}, "number from 0 to 1"),
        ({"min_change": float("nan")}, "number from 0 to 1"),
        ({"style": "formal"}, "without styles"),
        ({"mode": "copy"}, "paraphrase, rewrite"),
        ({"avoid": [" "]}, "empty word"),
        ({"avoid": "dad", "keep": "my Dad"}, "conflict"),
        ({"keep": ["кошка"]}, "cannot write"),
    ],
)
def test_bad_options_are_refused_before_any_input_is_read(paraphraser, options, message):
    with pytest.raises(UserError, match=message):
        paraphraser.stream(iter(pytest.fail, None), **options)


def test_a_wrong_argument_to_load_is_named():
    with pytest.raises(UserError, match=r"no option beam; .* to paraphrase"):
        Paraphraser.load("model", beam=3)
    with pytest.raises(UserError, match="name a model folder"):
        Paraphraser.load(None)


def test_a_missing_value_from_a_table_is_named(paraphraser):
    with pytest.raises(UserError, match="sentence 2 is nan"):
        paraphraser(["hi", float("nan")])


@needs_ctranslate2
def test_an_engine_that_cannot_honour_an_option_refuses_it(model):
    with pytest.raises(UserError, match="cannot honour --avoid"):
        Paraphraser.load(model, engine="ctranslate2").paraphrase("hi", avoid=["hi"])
    with pytest.raises(UserError, match="CPU only"):
        Paraphraser.load(model, engine="ctranslate2", device="cuda")
    with pytest.raises(UserError, match="torch sees"):
        Paraphraser.load(model, device="cuda:99")


@needs_gpu
def test_on_a_gpu_the_scores_are_the_cpus_and_the_constraints_hold(model):
    before = torch.cuda.memory_allocated()
    on_gpu = Paraphraser.load(model, device="cuda")
    assert torch.cuda.memory_allocated() > before
    assert_scored_as_alone(model, HELD_OUT, device="cuda", within=0.01)
    texts = on_gpu("tbh my dad is gonna fix the telly asap", n=2, keep=["telly"], avoid=["the"])
    assert len(texts) == 2 and all(has("telly", t) and not has("the", t) for t in texts)


@needs_gpu
def test_on_a_gpu_every_transeq_scores_as_on_the_cpu(transeq, tmp_path):
    folder = export(transeq.checkpoint, transeq.prepared, tmp_path / "m").path
    lines = ["ma might sell da car", "tbh my dad is gonna fix the old tv tmrw lol"]
    assert_scored_as_alone(folder, lines, device="cuda", within=0.01)


def test_one_stray_tag_in_training_is_not_put_before_every_line(tmp_path, caplog):
    rows = [(f"<2formal> {PAIRS[0][0]}", PAIRS[0][1]), *PAIRS[1:30]]
    pairs = save(tmp_path / "pairs.csv", table(rows))
    data = prepare(
        "pairs", pairs, tmp_path / "data", "--split", "random", "--valid", pairs, "--test-size", 0
    )
    assert "1 of 30 training sources begin with a tag" in caplog.text
    folder = untrained_model(data)
    for style, tagged in [(None, False), ("formal", True)]:
        assert (query_for(folder, "my mom", style=style).tokens[0] == "<2formal>") == tagged
