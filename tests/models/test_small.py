"""`transeq_small` from a prepared folder to a model folder."""

import torch
from fairseq.checkpoint_utils import load_model_ensemble
from torch.testing import assert_close

from decoding.scripted import assert_scored_as_alone
from decoding.trained import command, prepare_pairs, train
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.weights import load_model
from models.helper import batch, log_probs

FLAGS = "--arch transeq_small --criterion fused_cross_entropy"


def assert_exported_whole(run, out):
    assert command("export", run.checkpoint, run.prepared, out)[0] == 0
    (trained,), _ = load_model_ensemble([str(run.checkpoint)])
    exported = load_model(ModelFolder.open(out))
    inputs = batch([[4, 5, 6, 7], [8]], [[4, 5, 9], [8]])
    assert_close(log_probs(exported, inputs), log_probs(trained.eval(), inputs))
    return exported


def test_the_bare_arch_exports_and_so_does_a_run_that_recorded_retired_flags(tmp_path):
    prepared = prepare_pairs(tmp_path, 100, "--tokenizer", "sentencepiece")
    run = train(prepared, tmp_path, FLAGS, 2)
    assert assert_exported_whole(run, tmp_path / "model").encoder.transformer.amplifies
    assert_scored_as_alone(tmp_path / "model", ["ma might sell da car", "tbh my dad"], n=2)

    state = torch.load(run.checkpoint)
    state["cfg"]["model"]["plain_transformer_init"] = True
    state["cfg"]["criterion"]["cuda_graphs"] = True
    state["model"]["version"].fill_(1)
    torch.save(state, run.checkpoint)
    assert not assert_exported_whole(run, tmp_path / "model").encoder.transformer.amplifies
    resumed = torch.load(train(prepared, tmp_path, FLAGS, 3).checkpoint)
    assert (resumed["model"]["version"], resumed["optimizer_history"][-1]["num_updates"]) == (1, 3)
