"""`transeq_small` from a prepared folder to a model folder."""

from fairseq.checkpoint_utils import load_model_ensemble
from torch.testing import assert_close

from decoding.scripted import assert_scored_as_alone
from decoding.trained import command, prepare_pairs, train
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.weights import load_model
from models.helper import batch, log_probs


def test_the_bare_arch_trains_exports_and_paraphrases(tmp_path):
    prepared = prepare_pairs(tmp_path, 100, "--tokenizer", "sentencepiece")
    run = train(prepared, tmp_path, "--arch transeq_small --criterion fused_cross_entropy", 5)
    assert command("export", run.checkpoint, prepared, tmp_path / "model")[0] == 0

    (trained,), _ = load_model_ensemble([str(run.checkpoint)])
    exported = load_model(ModelFolder.open(tmp_path / "model"))
    inputs = batch([[4, 5, 6, 7], [8]], [[4, 5, 9], [8]])
    assert_close(log_probs(exported, inputs), log_probs(trained.eval(), inputs))
    assert_scored_as_alone(tmp_path / "model", ["ma might sell da car", "tbh my dad"], n=2)
