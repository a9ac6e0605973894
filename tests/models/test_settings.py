import logging
import math

import pytest
import torch
from fairseq.models import ARCH_MODEL_NAME_REGISTRY
from fairseq.models.transformer import TransformerModel
from fairseq.modules import FairseqDropout

from fairseq_curriculum.errors import UserError
from models.helper import batch, build, build_as_if_trained, dictionary


def size(model):
    return sum(parameter.numel() for parameter in model.parameters())


def dropout_rates(model):
    return {name: m.p for name, m in model.named_modules() if isinstance(m, FairseqDropout) and m.p}


@pytest.mark.slow
def test_the_gyafc_transformer_is_the_authors():
    model = build("transformer_gyafc", dictionary(map(str, range(15_832))), sizes="")
    assert size(model) == 37_535_744
    assert type(model) is TransformerModel
    assert ARCH_MODEL_NAME_REGISTRY["transformer_gyafc"] == "transformer"
    assert {m.p for m in model.modules() if isinstance(m, FairseqDropout)} == {0.2}
    for layer in [model.encoder.layers[3], model.decoder.layers[3]]:
        assert (layer.normalize_before, layer.self_attn.num_heads) == (True, 4)
        assert not layer.fc2.bias.any()
        for weight in [layer.fc1.weight, layer.self_attn.q_proj.weight]:
            assert weight.std().item() == pytest.approx(math.sqrt(2 / sum(weight.shape)), rel=0.01)
    table = model.decoder.output_projection.weight
    assert table.std().item() == pytest.approx(math.sqrt(2 / (15_836 + 512)), rel=0.01)


# Four projections, the feed-forward block and two norms, six times; then the last norm.
TRANSFORMER = 6 * (4 * 301 * 300 + 301 * 2048 + 2049 * 300 + 2 * 600) + 600
GRU = 3 * 2 * 301 * 300
TABLES = 3 * 12 * 300 + 12  # and the output bias


@pytest.mark.parametrize(
    ("arch", "encoder"),
    [("transeq", TRANSFORMER + GRU), ("transeq_trans", TRANSFORMER), ("transeq_seq", GRU)],
)
def test_a_bare_arch_is_the_papers_model(arch, encoder):
    model = build(arch, sizes="")
    assert size(model) == TABLES + encoder + GRU
    rates = dropout_rates(model)
    assert set(rates.values()) == (set() if arch == "transeq_seq" else {0.7})
    assert all(name.startswith("encoder.transformer.layers.") for name in rates)


@pytest.mark.parametrize(
    ("flag", "places"),
    [
        ("--seed", []),
        ("--embedding-dropout", ["encoder.transformer"]),
        ("--dropout", ["encoder.transformer.layers.0"]),
        ("--attention-dropout", ["encoder.transformer.layers.0.self_attn"]),
        ("--activation-dropout", ["encoder.transformer.layers.0.activation"]),
        ("--gru-dropout", ["encoder", "decoder"]),
    ],
)
def test_each_dropout_flag_reaches_its_own_place(flag, places):
    chosen = f"{flag} 0.5" if places else ""
    model = build_as_if_trained(f"transeq --encoder-layers 1 --dropout 0 {chosen}")
    assert [name[: -len(".dropout_module")] for name in dropout_rates(model)] == places
    inputs = batch([[4, 5, 6]], [[7, 8]])
    assert torch.equal(model(**inputs)[0], model.train()(**inputs)[0]) == (not places)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "transeq --encoder-attention-heads 8",
            "8 attention heads .* width 300.* 1, 2, 3, 4, 5, 6",
        ),
        ("transformer_gyafc --decoder-attention-heads 6", "--decoder-attention-heads to one of"),
        ("transformer_gyafc", "--joined-dictionary"),
        ("transeq --copy-gate", "--copy-gate needs one dictionary"),
        ("transeq --copy-tracking", "--joined-dictionary"),
        ("transeq_small", "--arch transeq_small needs one dictionary"),
        ("transeq --bidirectional-gru --gru-dim 1", "a unit for each direction"),
        ("transeq --share-all-embeddings", "--joined-dictionary"),
        ("transeq --share-all-embeddings --gru-dim 100", "to be equal"),
        ("transeq --dropout 70", "--dropout is 70"),
        ("transeq --gru-dropout nan", "--gru-dropout is nan"),
        ("transeq --gru-dim 0", "--gru-dim is 0"),
        ("transeq --freeze-word-vectors", "add --word-vectors"),
    ],
)
def test_an_impossible_setting_gets_a_message(flags, message):
    with pytest.raises(UserError, match=message):
        build(flags, dictionary("ab"), dictionary("ba"), sizes="")


@pytest.mark.parametrize("flags", ["", "--share-all-embeddings --copy-gate --copy-tracking"])
def test_the_small_model_is_transeq_with_three_flags_that_cannot_turn_themselves_off(flags):
    spelt_out = build("transeq --share-all-embeddings --copy-tracking --bidirectional-gru")
    small = build(f"transeq_small {flags}")
    torch.testing.assert_close(small.state_dict(), spelt_out.state_dict())
    assert small.decoder.output_projection.weight is small.encoder.embed_tokens.weight


def test_a_newer_checkpoint_is_refused():
    model = build("transeq_seq")
    with pytest.raises(UserError, match="version 3 of TRANSEQ"):
        model.load_state_dict(model.state_dict() | {"version": torch.tensor(3)})


def test_vectors_are_copied_and_scaled_to_match_the_other_rows(tmp_path, caplog):
    path = tmp_path / "vectors.txt"
    path.write_text(f"b{' 5.0 -5.0' * 32}\n<pad>{' 1.0' * 64}\nunused{' 1.0' * 64}\n")
    model = build(f"transeq_seq --encoder-embed-dim 64 --encoder-embed-path {path}")
    with caplog.at_level(logging.INFO):
        model(**batch([[4]], [[4]]))
    table = model.encoder.embed_tokens
    assert "covers 1 of 8 source words and 12.5%" in caplog.text
    assert table.weight[5].tolist() == [5, -5] * 32
    assert not table.weight[1].any()
    assert table(torch.tensor(5)).tolist() == pytest.approx([1, -1] * 32)
    assert table(torch.arange(6, 12)).std().item() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("text", "message"),
    [(f"chat{' 0.5' * 16}", "none of the source words"), ("a 0.1 0.2", "line 1: .* 2 wide but 16")],
)
def test_vectors_that_do_not_fit_are_refused(tmp_path, text, message):
    (tmp_path / "vectors.txt").write_text(text)
    with pytest.raises(UserError, match=message):
        build(f"transeq --word-vectors {tmp_path / 'vectors.txt'}").max_positions()


@pytest.mark.parametrize("arch", ["transformer_small", "transformer_gyafc"])
def test_a_preset_reads_the_first_word_of_headerless_vectors_and_forgets_the_file(arch, tmp_path):
    (tmp_path / "vectors.txt").write_text("first 1 2 3 4\nsecond 5 6 7 8\n")
    flags = f"{arch} --encoder-embed-dim 4 --encoder-embed-path {tmp_path}/vectors.txt"
    model = build(flags, dictionary(["first", "second"]), sizes="")
    assert model.encoder.embed_tokens.weight[4:6].flatten().tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    assert model.args.encoder_embed_path is None
