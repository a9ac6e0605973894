"""By default a pretrained model gets 8-bit weights, if they hold its dev BLEU."""

import json
import shutil

import pytest

from fairseq_curriculum.decoding.export import conversion
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages.decode import Sentences
from pretrained.tiny import PAIRS
from support import export

TARGETS = [target for _, target in PAIRS[:6]]
SPOILT = ["no", *TARGETS[1:]]


def converted(folder):
    return (folder / "ctranslate2/model.bin").read_bytes()


@pytest.mark.parametrize(
    ("float32", "int8", "chosen"),
    [(TARGETS, TARGETS, "int8"), (SPOILT, TARGETS, "int8"), (TARGETS, SPOILT, "float32")],
)
def test_dev_bleu_decides_and_the_card_scores_what_was_kept(
    t5, tmp_path, monkeypatch, float32, int8, chosen
):
    def decode(sentences, paraphraser, options):
        model = paraphraser.folder.path
        weights = json.loads((model / "model.json").read_text())["ctranslate2"]
        assert (converted(model) == converted(t5.model)) == (weights == "float32")
        return [{"float32": float32, "int8": int8}[weights][row] for row in sentences.rows]

    monkeypatch.setattr(Sentences, "decode", decode)
    folder = export(t5.checkpoint, t5.folder / "data", tmp_path / "model")
    assert folder.settings["ctranslate2"] == chosen and folder.verify()
    assert (converted(folder.path) == converted(t5.model)) == (chosen == "float32")
    card = (folder.path / "README.md").read_text().splitlines()
    assert "100.0" in next(row for row in card if row.startswith("| model")).split("|")[2]


def test_without_dev_sentences_only_a_flag_gives_int8(t5, tmp_path):
    data = shutil.copytree(t5.folder / "data", tmp_path / "data")
    shutil.rmtree(data / "text")
    for asked, chosen in {None: "float32", True: "int8"}.items():
        folder = export(t5.checkpoint, data, tmp_path / "model", int8=asked)
        assert folder.settings["ctranslate2"] == chosen


def test_without_ctranslate2_only_a_flag_is_an_error(t5, tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "find_spec", lambda name: None)
    arguments = t5.checkpoint, t5.folder / "data", tmp_path / "model"
    assert export(*arguments).settings["ctranslate2"] is None
    with pytest.raises(UserError, match="it is not installed"):
        export(*arguments, int8=True)
