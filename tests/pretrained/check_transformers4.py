"""Exported folders under transformers 4. `.ci/transformers4.sh` installs that, and runs this."""

import json
import os
from pathlib import Path

import pytest

from fairseq_curriculum import Paraphraser
from pretrained.generate import generate
from pretrained.tiny import PAIRS, edit, prepare, save_model, train
from support import export, run

# Of each model: its kind, what its config.json says besides, and the tag of its sources.
MODELS = {
    "t5": ("t5", {}, ""),
    "flan": ("flan", {}, ""),
    "bart": ("bart", {}, ""),
    "byt5": ("byt5", {}, ""),
    "tied and unscaled": ("t5", {"scale_decoder_outputs": False}, "<2passive> "),
    "tagged bart": ("bart", {}, "<2passive> "),
}
LEARNT = [PAIRS[1], PAIRS[20], PAIRS[43]]  # by heart, so that no two candidates are nearly tied


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """By model folder."""
    found = {}
    for kind, changes, tag in MODELS.values():
        folder, pairs = tmp_path_factory.mktemp(kind), [(tag + s, t) for s, t in LEARNT]
        edit(save_model(kind, folder / "base") / "config.json", **changes)
        held_out = [(tag + s, t) for s, t in PAIRS[-1:]]
        prepare(folder, pairs, "--pretrained-model", folder / "base", held_out=held_out)
        train(folder, "--max-update 150 --difficulty none --dropout 0 --disable-validation")
        export(folder / "checkpoints/checkpoint_last.pt", folder / "data", folder / "m", int8=False)
        found[str(folder / "m")] = [source for source, _ in pairs]
    return found


@pytest.fixture(scope="module")
def older(sources):
    script, env = Path(__file__).with_name("generate.py"), os.environ["TRANSFORMERS_4"]
    result = run("python", script, stdin=json.dumps(sources), env={"PYTHONPATH": env})
    printed = json.loads(result.stdout)
    assert printed["version"].startswith("4.")
    return printed["answers"]


@pytest.mark.parametrize("index", range(len(MODELS)), ids=list(MODELS))
def test_transformers_4_and_5_write_what_paraphrase_writes(sources, older, index):
    folder, texts = list(sources.items())[index]
    paraphraser, newer = Paraphraser.load(folder, device="cpu"), generate(folder, texts)
    for text, four, five in zip(texts, older[folder], newer, strict=True):
        assert four["ids"] == five["ids"]
        assert [four["text"]] == [five["text"]] == paraphraser(text, mode="rewrite")
        assert four["scores"] == pytest.approx(five["scores"], abs=1e-3)
