import json
import sys

import pytest
import torch

from decoding.scripted import answering
from decoding.trained import HELD_OUT, command
from fairseq_curriculum.errors import UserError
from judges.models import NLI, alone, bert

THINGS = ["car", "book", "guitar", "album", "jacket", "film", "bike", "phone", "mag", "pic"]


def judged(folder, beam, verdicts):
    """A paraphraser whose judge goes by a candidate's last word, and the judge's batches."""
    paraphraser, asked = answering(folder, lambda _: [f"ma has {w}" for w in beam])[0], []

    def agreement(pairs):
        asked.append(list(pairs))
        return [verdicts.get(text.split()[-1], 0.0) for _, text in pairs]

    paraphraser._judges[None] = agreement
    return paraphraser, asked


def chosen(paraphraser, line="pops sells it", **options):
    (result,) = paraphraser.stream(line, faithful=True, **options)
    return [(p.text.split()[-1], p.flags) for p in result.paraphrases]


def test_checks_are_batched_and_stop_at_the_first_sure_candidate(model):
    paraphraser, asked = judged(model, THINGS, {"book": 0.99, "guitar": 1.0})
    lines = ["pops sells it", "pops finds it"]
    assert paraphraser(lines, faithful=True) == [["ma has book"]] * 2
    assert list(filter(None, asked)) == [
        [(line, f"ma has {thing}") for line in lines] for thing in ("car", "book")
    ]


def test_faithful_candidates_come_first_and_the_others_are_flagged(model, caplog):
    paraphraser, asked = judged(model, THINGS[:4], {"car": 0.5, "book": 0.51, "album": 0.99})
    assert chosen(paraphraser, n=3) == [("album", ()), ("book", ()), ("car", ("unfaithful",))]
    pairs = [pair for batch in asked for pair in batch]
    assert len(pairs) == len(set(pairs)) and "(unfaithful)" in caplog.text


def test_a_wider_beam_is_searched_where_none_is_faithful(model):
    assert chosen(judged(model, THINGS, {"mag": 0.99})[0], beam=3) == [("mag", ())]


def test_the_checks_of_a_hopeless_sentence_are_bounded(model):
    beam = [f"{one} {other}" for one in THINGS for other in THINGS]
    paraphraser, asked = judged(model, beam, {})
    assert chosen(paraphraser, beam=50) == [("car", ("unfaithful",))]
    assert sum(map(len, asked)) < 50


def test_without_the_option_no_judge_is_asked(model):
    paraphraser, asked = judged(model, THINGS, {"book": 0.99})
    assert paraphraser("pops sells it") == ["ma has car"] and not asked


def test_the_commands_flags_agree_with_the_named_model(model, tmp_path):
    judge = bert(tmp_path, NLI)

    def entails(*pair):
        return torch.softmax(alone(judge, "AutoModelForSequenceClassification", *pair), 0)[1] > 0.5

    arguments = ("--faithful", "--faithful-model", judge, "--format", "jsonl", "-n", 2)
    out = command("paraphrase", model, *arguments, stdin="\n".join(HELD_OUT[:2]))[1]
    found = [(r["source"], p) for r in map(json.loads, out.splitlines()) for p in r["paraphrases"]]
    assert len(found) == 4
    for source, one in found:
        faithful = entails(source, one["text"]) and entails(one["text"], source)
        assert ("unfaithful" in one["flags"]) == (not faithful)


def test_a_missing_judge_is_named_before_any_input_is_read(model, tmp_path, monkeypatch):
    paraphraser, unread = answering(model, list)[0], iter(pytest.fail, None)
    with pytest.raises(UserError, match="no such folder"):
        paraphraser.stream(unread, faithful_model=tmp_path / "absent")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(
        UserError, match=r"--faithful needs transformers; .* install .*transformers<"
    ):
        paraphraser.stream(unread, faithful=True)
