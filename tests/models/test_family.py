"""A new model family takes one file and one line, as CONTRIBUTING.md shows."""

import shutil

import pytest
from fairseq.models import ARCH_MODEL_NAME_REGISTRY

from decoding.trained import prepare_pairs
from fairseq_curriculum.models.catalogue import can_export
from fairseq_curriculum.models.family import family_of
from support import REPOSITORY, run

LINE = '    "toy": "fairseq_curriculum.models.toy",\n'
USE = """
import sys
from fairseq_curriculum.models.catalogue import can_export
assert can_export("toy") and "torch" not in sys.modules

from fairseq_cli.train import cli_main
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.cli.main import main

sys.argv[1:] = '''prepared/bin --task curriculum_translation --arch toy --width 12 --cpu --lr 0.01
    --criterion fused_cross_entropy --optimizer adam --batch-size 8 --competence-steps 1
    --max-update 1 --disable-validation --num-workers 0'''.split()
cli_main()
assert main(["export", "checkpoints/checkpoint_last.pt", "prepared", "model"]) == 0
paraphraser = Paraphraser.load("model", device="cpu")
(result,) = paraphraser.stream("my dad", mode="rewrite")
print(paraphraser.training["arch"], paraphraser.training["updates"], len(result.paraphrases))
"""


def test_a_toy_family_is_trained_exported_and_used_with_nothing_else_edited(tmp_path):
    prepare_pairs(tmp_path, 100, "--tokenizer", "sentencepiece")
    package = shutil.copytree(REPOSITORY / "fairseq_curriculum", tmp_path / "fairseq_curriculum")
    manual = (REPOSITORY / "CONTRIBUTING.md").read_text().partition("## Adding a model family")[2]
    (package / "models/toy.py").write_text(manual.split("```")[1].removeprefix("python"))
    catalogue = package / "models/catalogue.py"
    catalogue.write_text(catalogue.read_text().replace("FAMILIES = {\n", f"FAMILIES = {{\n{LINE}"))
    assert run("python", "-c", USE, cwd=tmp_path).stdout.endswith("\ntoy 1 1\n")
    assert '"width": 12' in (tmp_path / "model/model.json").read_text()


def test_the_catalogue_knows_without_fairseq_what_export_takes():
    assert can_export("transformer_iwslt_de_en") and not can_export("transformer_lm")
    for arch in ARCH_MODEL_NAME_REGISTRY:
        assert can_export(arch) == bool(family_of(arch)), arch


@pytest.mark.parametrize("cutoff", ["4,6", [4, 6]])
def test_an_adaptive_softmax_keeps_its_cutoffs(cutoff):
    sizes = {"layers": 1, "embed_dim": 16, "ffn_embed_dim": 16}
    settings = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
    settings |= {"adaptive_softmax_cutoff": cutoff, "adaptive_softmax_factor": 2}
    built = family_of("transformer").build("transformer", settings, [list("abcdefghij")] * 2)
    assert built.decoder.adaptive_softmax.cutoff == [4, 6, 10]
