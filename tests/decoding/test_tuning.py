"""What `export` chooses on dev sentences, and how `paraphrase` obeys it."""

import json
from pathlib import Path

import pytest

from decoding.trained import PAIRS, command, prepare, train, transformer
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.engines.engine import Hypothesis
from fairseq_curriculum.decoding.engines.fairseq_engine import FairseqEngine
from fairseq_curriculum.errors import UserError
from support import built_once, export


def _build(folder):
    """Each target is its source with "u" for "you", and "ok then" at the end."""
    texts = list(dict.fromkeys(target.rstrip(".?!") for _, target in PAIRS))[:240]
    for name, part in {"train": texts[:120], "dev": texts[120:]}.items():
        rows = (f"u know {text} x\tyou know {text} x ok then\n" for text in part)
        (folder / f"{name}.tsv").write_text("".join(rows))
    options = "--valid", folder / "dev.tsv", "--test-size", 0, "--tokenizer", "space", "--words"
    prepared = prepare("pairs", folder / "train.tsv", folder / "prepared", *options)
    return train(prepared, folder, f"--arch transformer_small {transformer(8)}")


@pytest.fixture
def exported(tmp_path, monkeypatch):
    """Exports a model whose beam is `answers(the source's tokens, the beam)`: tokens and score."""
    run, searched = built_once("tuning", _build), []

    def write(answers, **options):
        def search(self, queries, settings):
            searched.append(settings.beam)
            found = (answers(list(query.tokens), settings.beam) for query in queries)
            return [[Hypothesis(*one) for one in beam][: settings.beam] for beam in found]

        monkeypatch.setattr(FairseqEngine, "search", search)
        options |= {"mode": "rewrite", "ctranslate2": False, "language_model": False}
        folder = export(run.checkpoint, run.prepared, tmp_path / "model", **options)
        return folder.settings["decoding"], Paraphraser.load(folder.path), searched

    return write


def short_then_right(source, beam):
    """The second is ahead where -1.05 (n + 3)^(1 - p) > -(n + 1)^(1 - p): not for p = 1."""
    return [(["you", *source[1:]], -1.0), (["you", *source[1:], "ok", "then"], -1.05)]


def test_a_length_penalty_that_helps_is_stored_and_used_and_costs_no_search(exported):
    decoding, paraphraser, searched = exported(short_then_right)
    assert decoding["length_penalty"] > 1 and decoding["beam"] == 5
    assert searched == [beam for beam in (5, 1, 10) for _ in range(searched.count(1))]
    assert paraphraser("u know x") == ["you know x ok then"]
    assert paraphraser("u know x", length_penalty=1) == ["you know x"]


def test_the_defaults_stay_where_dev_is_too_small_or_nothing_is_measurably_better(exported):
    def one_gain(source, beam):
        return short_then_right(source, beam)[: 2 if source == first else 1]

    first = f"u know {list(dict.fromkeys(t.rstrip('.?!') for _, t in PAIRS))[120]} x".split()
    untuned = {"beam": 5, "length_penalty": 1.0, "lookup": False}
    assert exported(short_then_right, dev_sentences=99)[0] == untuned
    assert exported(one_gain)[0] == untuned


def test_a_greedy_search_is_chosen_where_a_beam_does_harm_but_not_for_several_outputs(exported):
    def best_when_greedy(source, beam):
        return short_then_right(source, beam)[1:] if beam == 1 else [(source, -1.0)]

    decoding, paraphraser, searched = exported(best_when_greedy)
    assert decoding["beam"] == 1
    searched.clear()
    paraphraser("u know x")
    paraphraser("u know x", n=2)
    assert searched[:2] == [1, 6]


def test_a_model_that_loses_to_the_lookup_gives_way_to_it_if_asked(exported, tmp_path, capsys):
    def copies(source, beam):
        return [(source, -1.0)]

    assert not exported(short_then_right, or_lookup=True)[0]["lookup"]
    assert not exported(copies)[0]["lookup"]
    assert not Path(tmp_path, "model/lookup.json").exists()
    assert command("paraphrase", tmp_path / "model", "--lookup")[0] == 1
    assert "holds no word lookup" in capsys.readouterr().err

    decoding, paraphraser, _ = exported(copies, or_lookup=True)
    (result,) = paraphraser.stream("u know x")
    assert decoding["lookup"]
    assert (result.texts, result.paraphrases[0].flags) == (["you know x"], ("lookup",))
    for options in ({"lookup": False}, {"beam": 2}, {"avoid": ["you"]}):
        assert paraphraser("u know x", **options) == ["u know x"]
    with pytest.raises(UserError, match="no search to steer"):
        paraphraser("u know x", lookup=True, n=2)


@pytest.mark.parametrize("change", [{"beam": 0}, {"length_penalty": -1.0}])
def test_an_impossible_stored_setting_is_named(exported, change):
    path = exported(short_then_right, dev_sentences=0)[1].folder.path / "model.json"
    settings = json.loads(path.read_text())
    path.write_text(json.dumps(settings | {"decoding": settings["decoding"] | change}))
    with pytest.raises(UserError, match=f"decoding.{next(iter(change))} is out of range"):
        Paraphraser.load(path.parent)
