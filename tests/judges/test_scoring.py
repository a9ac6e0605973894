"""The judges through `score`, with tiny models."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from evaluation.helpers import command, noisy, sentences, write
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.judges.classifier import Classifier
from fairseq_curriculum.judges.entailment import Entailment
from fairseq_curriculum.judges.similarity import Similarity
from fairseq_curriculum.storage import hub
from judges.models import LIMIT

pytestmark = pytest.mark.slow  # the first of them imports transformers

SOURCES, REFERENCES = sentences(10), sentences(10, seed=1)
OUTPUTS = [*(line.strip() for line in noisy(SOURCES[:8], 0.5, 1)), "", "the cat " * LIMIT + "ran"]
TEST = ["out", "--source", "src", "--reference", "ref", "--metrics", "bleu"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"src": SOURCES, "ref": REFERENCES, "out": OUTPUTS}.items():
        write(tmp_path / name, lines)


def test_the_command_reports_each_judge_and_never_a_loss_to_copying_on_meaning(
    capsys, encoder, nli
):
    options = ["--bertscore-model", encoder, "--bertscore-layer", 2, "--similarity-model", encoder]
    options += ["--faithful-model", nli, "--classifier", f"{nli}:Neutral"]
    out = command(capsys, *TEST, *options, "--format", "json", "--per-sentence", "each.csv")[1]
    data = json.loads(out)
    ours, copy = data["systems"].values()
    assert list(ours) == ["bleu", "bertscore", "similarity", "faithful", "pinc", "classifier"]
    assert [name for name in ours if "beats_copy" in ours[name]] == ["bleu", "bertscore"]
    assert copy["similarity"]["score"] == copy["faithful"]["score"] == 100
    assert all("p_value" in entry for entry in copy.values())
    assert f"model:{encoder}|nrefs:1|layer:2|" in ours["bertscore"]["signature"]

    pairs = list(zip(SOURCES, OUTPUTS, strict=True))
    chances = Entailment(nli).mutual(pairs)
    labelled = Classifier(nli, "neutral").classify(list(filter(None, OUTPUTS)))[1]
    assert [ours[name]["score"] for name in ("similarity", "faithful", "classifier")] == (
        pytest.approx(
            [
                10 * sum(Similarity(encoder).cosines(pairs)),
                10 * sum(chances > 0.5),
                10 * sum(labelled),
            ],
            abs=1e-3,
        )
    )
    rows = list(csv.DictReader(Path("each.csv").read_text().splitlines()))
    assert [float(row["faithful"]) for row in rows[:10]] == pytest.approx(100 * chances, abs=0.01)
    assert {rows[8][name] for name in ours} == {"0.00"}

    # The pair is cut in both directions.
    assert [found["cut"] for found in data["truncated"].values()] == [1, 1, 2, 1]
    notes = " ".join(data["notes"])
    assert f"1 of 29 distinct inputs ran past the model's limit of {LIMIT} tokens" in notes
    assert "perfect on similarity and faithful, so read them beside PINC" in notes
    assert f"outputs that {nli} labels neutral" in notes


@pytest.mark.parametrize("metric", ["bertscore", "similarity", "faithful", "classifier"])
def test_a_sentence_that_systems_share_is_encoded_once(nli, encoded, metric):
    options = (
        {"classifier": f"{nli}:neutral"} if metric == "classifier" else {"models": {metric: nli}}
    )
    options |= {"bertscore_layer": 1} if metric == "bertscore" else {}
    systems = {"a": OUTPUTS, "b": OUTPUTS, "c": [*SOURCES[:5], *OUTPUTS[5:]]}
    score(systems, source=SOURCES, references=[SOURCES], metrics=[metric], **options)
    assert len(encoded) >= 9
    assert set(encoded.values()) == {1}


def test_lowercase_reaches_the_judges(encoder, encoded):
    report = score(
        {"a": ["a cat", "a dog"]},
        source=["A Cat", "A Mat"],
        references=[["x", "x"]],
        metrics="similarity",
        models={"similarity": Path(encoder)},
        lowercase=True,
    )
    assert set(encoded) == {"a mat", "a dog"}
    assert "|case:lc|" in report.systems["a"]["similarity"].signature


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metrics classifier", "no classifier is named; give --classifier NAME:LABEL"),
        ("--classifier {nli}", "give --classifier NAME:LABEL"),
        ("--classifier {nli}:formal", "choose from contradiction, ENTAILMENT, neutral"),
        ("--classifier {encoder}:LABEL_0", "is a BertModel; name a model that classifies"),
        ("--bertscore-model {encoder}", "choose one from 1 to 3 with --bertscore-layer"),
        ("--bertscore-model {encoder} --bertscore-layer 4", "has no layer 4"),
        ("--similarity-model ./absent/model/", "there is no such folder"),
        ("--similarity-model=", "--similarity-model is ''; give a model's name or folder"),
        ("--similarity-model {encoder} --faithful-model src", "src is a file"),
    ],
)
def test_a_bad_setting_gets_one_message_before_any_work(
    capsys, encoder, nli, encoded, options, message
):
    status, out, err = command(capsys, *TEST, *options.format(encoder=encoder, nli=nli).split())
    assert (status, out, encoded) == (1, "", {})
    assert message in err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("labels", "name a model of natural language inference"),
        ("head", "has no weights for classifier.weight"),
        ("weights", "cannot load the model"),
        ("tokeniser", "tokeniser|cannot load the model"),
    ],
)
def test_an_unfit_folder_is_refused(encoder, nli, damage, message):
    folder = Path(shutil.copytree(nli, "model"))
    if damage == "labels":
        config = folder / "config.json"
        config.write_text(config.read_text().replace("ENTAILMENT", "LABEL_1"))
    elif damage == "head":
        shutil.copy(Path(encoder, "model.safetensors"), folder)
    elif damage == "weights":
        (folder / "model.safetensors").write_bytes(b"cut short")
    else:
        for file in folder.glob("tokenizer*"):
            file.unlink()
    with pytest.raises(UserError, match=message):
        score(
            {"a": "out"},
            source="src",
            references=["ref"],
            metrics="bleu",
            models={"faithful": folder},
        )


def test_without_transformers_the_extra_is_named(capsys, monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    status, _, err = command(capsys, *TEST[:-1], "similarity")
    assert status == 1
    assert "pip install" in err and "transformers<" in err
