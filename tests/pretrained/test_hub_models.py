"""A Hugging Face model that was not trained here."""

import json
import pickle
import shutil

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from decoding.scripted import searches
from decoding.trained import command
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding import hub_models
from fairseq_curriculum.errors import UserError
from pretrained.tiny import PAIRS, edit, save_model

pytestmark = pytest.mark.slow

SOURCE = PAIRS[0][0]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_it_reads_the_prefix_and_scores_as_transformers_does(tmp_path, kind):
    base = save_model(kind, tmp_path / "base")
    network, tokenizer = (k.from_pretrained(base) for k in (AutoModelForSeq2SeqLM, AutoTokenizer))
    inputs = tokenizer(f"the story {SOURCE}", return_tensors="pt")
    for engine in ("auto", "fairseq"):
        found, _ = searches(
            base, [SOURCE], engine=engine, prefix="the story ", beam=1, verbatim=False
        )
        source, best = found[0]
        assert " ".join(source) in " ".join(inputs.tokens())
        assert len(source) == len(tokenizer.tokenize(f"the story {SOURCE}"))
        opening = [tokenizer.bos_token_id] if kind == "bart" else []
        ids = [*opening, *tokenizer.convert_tokens_to_ids(best.tokens), tokenizer.eos_token_id]
        logits = network(**inputs, labels=torch.tensor([ids])).logits[0].detach()
        each = logits.log_softmax(1)[range(len(ids)), ids][len(opening) :]
        assert best.score == pytest.approx(float(each.mean()), abs=0.01)


def test_it_is_converted_once_and_again_when_it_changes(tmp_path, monkeypatch):
    base = save_model("t5", tmp_path / "base")
    first = Paraphraser.load(base, prefix="the")
    assert pickle.loads(pickle.dumps(first))._usual == {"prefix": "the"}
    with monkeypatch.context() as patch:
        patch.setattr(hub_models, "_convert", None)
        status, printed = command("paraphrase", "base", "--format", "jsonl", stdin=SOURCE)
    assert status == 0 and json.loads(printed)["source"] == SOURCE
    shutil.rmtree(base)
    assert (
        Paraphraser.load(save_model("t5", base, seed=1)).folder.fingerprint
        != first.folder.fingerprint
    )


def test_its_own_code_is_never_run(tmp_path):
    base = save_model("t5", tmp_path / "base")
    (base / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit(base / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(UserError, match="never run"):
        Paraphraser.load(base)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["modle", "models/modle", "./a/b", "a/b/c", "~no-such-user/m"])
def test_a_mistyped_folder_is_not_sought_on_the_hub(tmp_path, name, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    with pytest.raises(UserError, match=f"{name.removeprefix('./')} is not a folder"):
        Paraphraser.load(name)
