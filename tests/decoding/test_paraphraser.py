import itertools
import re

import editdistance
import pytest
import torch

from decoding.trained import ENGINES, HELD_OUT, needs_ctranslate2
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.engines.engine import Hypothesis
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.job import Job
from fairseq_curriculum.decoding.options import Options
from fairseq_curriculum.decoding.selection import Selector
from fairseq_curriculum.decoding.sources import SourceReader
from fairseq_curriculum.errors import UserError

FORMAL = "I think my mother will sell the guitar tomorrow."
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def words(text):
    return re.findall(r"\w+", text.lower())


def has(word, text):
    return bool(re.search(rf"\b{word}\b", text, re.IGNORECASE))


@pytest.mark.parametrize("engine", ENGINES)
def test_n_gives_distinct_readable_paraphrases_and_no_copy(model, engine):
    outputs = Paraphraser.load(model, engine=engine).paraphrase(HELD_OUT, n=3)
    for source, texts in zip(HELD_OUT, outputs, strict=True):
        assert len({"".join(words(text)) for text in [source, *texts]}) == 4
        assert not re.search(r"@@|<| \.|madeup", " ".join(texts))


def test_outputs_keep_the_inputs_order_and_do_not_depend_on_neighbours(paraphraser):
    lines = [*HELD_OUT[:6], " ".join(HELD_OUT[:5])]
    assert paraphraser(lines) == [paraphraser(line) for line in lines]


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
    paraphraser(["?"] * 50)
    assert len(caplog.records) == 11 and "50 lines in all" in caplog.text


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


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("least", [0.5, 0.9])
def test_min_change_is_met_even_where_no_beam_holds_such_a_candidate(model, engine, least):
    paraphraser = Paraphraser.load(model, engine=engine)
    for source in (FORMAL, HELD_OUT[1]):
        one, other = (words(text) for text in (source, *paraphraser(source, min_change=least)))
        assert editdistance.eval(one, other) / max(len(one), len(other)) >= least


def test_avoided_words_are_kept_out_by_the_search(paraphraser):
    avoid = ["the", "MY", "is going"]
    plain = " ".join(text for texts in paraphraser(HELD_OUT) for text in texts)
    assert all(has(word, plain) for word in avoid)
    for result in paraphraser.stream(HELD_OUT, n=2, avoid=avoid):
        assert len(result.texts) == 2
        assert not any(has(word, text) for word in avoid for text in result.texts)


def test_avoiding_the_last_piece_of_a_word_leaves_the_word_free(model, paraphraser):
    line = "I think my mother will sell the guitar 2nite"
    *before, ending = ModelFolder.open(model).pipeline.segment("tonight").split()
    assert before and has("tonight", paraphraser(line, avoid=[ending])[0])
    assert not has("tonight", paraphraser(line, avoid=["tonight"])[0])


def test_kept_words_survive_where_the_source_has_them(paraphraser, caplog):
    lines = ["tbh my dad is gonna fix the telly asap", FORMAL]
    plain = paraphraser(lines)
    assert not has("telly", plain[0][0]) and not has("dad", plain[0][0])
    kept = paraphraser(lines, keep=["Telly", "my dad", "dad", "bike"], avoid=["repair"])
    assert has("telly", kept[0][0]) and has("my dad", kept[0][0])
    assert not has("repair", kept[0][0]) and kept[1] == plain[1]
    assert "'bike' had no effect" in caplog.text and "Telly" not in caplog.text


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
    folder = ModelFolder.open(model)
    source = SourceReader(folder).read(line, Options(**options).resolved(folder))
    assert [folder.pipeline.decode(" ".join(t)) for t in source.query.keep] == constraints


def test_keeping_a_word_does_not_lose_a_better_sentence_that_holds_it(model):
    folder = ModelFolder.open(model)
    beams = {True: {"car car car": -3}, False: {"the old bike": -1, "the old car": -2}}

    class Engine:
        def search(self, queries, search):
            return [
                [Hypothesis(folder.pipeline.encode(t).split(), s) for t, s in beam.items()]
                for beam in (beams[bool(query.keep)] for query in queries)
            ]

    job = Job(folder, SourceReader(folder), Engine(), Options(n=2, keep="car").resolved(folder))
    assert job.run(["my car"])[0].texts == ["the old car", "car car car"]


def test_a_list_given_as_one_avoided_word_is_warned_of(paraphraser, caplog):
    paraphraser([], avoid=["1,000", "my dad"])
    assert not caplog.text
    paraphraser([], avoid=["dad,car"])
    assert "one phrase" in caplog.text


def test_a_kept_word_is_not_met_by_the_end_of_another_word():
    from fairseq.token_generation_constraints import UnorderedConstraintState, pack_constraints

    from fairseq_curriculum.decoding.engines.strategies import _WordState

    bob_, cat = 4, 5
    state = UnorderedConstraintState.create(pack_constraints([[torch.tensor([cat])]])[0])
    assert state.advance(bob_).advance(cat).finished
    ours = _WordState(state, [index == bob_ for index in range(6)]).advance(bob_).advance(cat)
    assert not ours.finished and ours.advance(cat).finished


@pytest.mark.parametrize(
    "mode, order", [("paraphrase", [4, 1, 2, 3]), ("rewrite", [0, 1, 2, 3, 4, 5])]
)
def test_the_mode_decides_on_copies_and_on_the_rank_of_flagged_candidates(model, mode, order):
    beam = [
        "I dont have 2 cars.", "i dont have 2", "i do have 2 cars", "i dont own cars",
        "i dont own 2 cars", "I dont own 2 cars.",
    ]  # fmt: skip
    folder = ModelFolder.open(model)
    reader, options = SourceReader(folder), Options(n=6, mode=mode).resolved(folder)
    hypotheses = [Hypothesis(folder.pipeline.encode(t).split(), -i) for i, t in enumerate(beam)]
    chosen = Selector(reader, options).choose(
        reader.read("i dont have 2 cars", options), hypotheses
    )
    assert [item.text for item in chosen] == [beam[i] for i in order]
    assert {item.text: item.flags for item in chosen}[beam[2]] == ("loses-negation",)


def test_a_tagged_model_takes_a_direction_and_rewrites(tagged):
    paraphraser = Paraphraser.load(tagged)
    assert ModelFolder.open(tagged).settings["mode"] == "rewrite"
    formal, informal = (paraphraser(HELD_OUT, style=style) for style in paraphraser.styles)
    casual = re.compile(r"\b(da|ur|gonna|lol|haha|omg|imo|tbh|wanna|mom|dad)\b|!!!")
    assert len(casual.findall(str(formal))) < len(casual.findall(str(informal))) / 2
    for style in (None, "posh"):
        with pytest.raises(UserError, match="--style formal or --style informal"):
            paraphraser("hi", style=style)


def test_a_line_with_one_of_the_models_tags_follows_it(tagged):
    paraphraser, lines = Paraphraser.load(tagged), HELD_OUT[:5]
    for style in paraphraser.styles:
        given = [f"<2{style}> {line}" for line in lines]
        assert paraphraser(given, style="formal") == paraphraser(lines, style=style)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"n": 0}, "-n is 0"),
        ({"n": 3, "beam": 2}, "--beam is 2"),
        ({"min_change": 30}, "share from 0 to 1"),
        ({"min_change": float("nan")}, "share from 0 to 1"),
        ({"style": "formal"}, "without styles"),
        ({"mode": "copy"}, "paraphrase or rewrite"),
        ({"avoid": [" "]}, "empty word"),
        ({"avoid": "dad", "keep": "my Dad"}, "conflict"),
        ({"keep": ["кошка"]}, "cannot write"),
    ],
)
def test_bad_options_are_refused_before_any_input_is_read(paraphraser, options, message):
    with pytest.raises(UserError, match=message):
        paraphraser.stream(iter(pytest.fail, None), **options)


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
def test_on_a_gpu_the_outputs_are_the_cpus_and_the_constraints_hold(model, paraphraser):
    before = torch.cuda.memory_allocated()
    on_gpu = Paraphraser.load(model, device="cuda")
    assert torch.cuda.memory_allocated() > before
    both = zip(on_gpu(HELD_OUT), paraphraser(HELD_OUT), strict=True)
    assert sum(one == other for one, other in both) >= 0.9 * len(HELD_OUT)
    texts = on_gpu("tbh my dad is gonna fix the telly asap", n=2, keep=["telly"], avoid=["the"])
    assert len(texts) == 2 and all(has("telly", t) and not has("the", t) for t in texts)


@needs_gpu
def test_on_a_gpu_every_transeq_scores_as_on_the_cpu(transeq, tmp_path):
    from fairseq_curriculum.decoding.export.exporting import export

    folder = export(transeq.checkpoint, transeq.prepared, tmp_path / "m").path
    lines = ["ma might sell da car", "tbh my dad is gonna fix the old tv tmrw lol"]
    on_cpu, on_gpu = (
        [r.paraphrases[0].score for r in Paraphraser.load(folder, device=device).stream(lines)]
        for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=0.1)
