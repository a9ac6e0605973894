"""A new transformer passes its words on, and stored weights keep the scale that they had."""

import pytest
import torch
from torch.nn.functional import cosine_similarity
from torch.testing import assert_close

from models.helper import batch, build, build_as_if_trained, dictionary

WORDS = [f"w{number}" for number in range(40)]


def likeness_to_the_words(model):
    """The mean cosine between the words' embeddings and what the transformer makes of them."""
    model.max_positions()  # reads the vectors
    tokens, encoder = torch.arange(4, 44).view(4, 10), model.train().encoder
    embedded = encoder.embed_tokens(tokens.t())
    states = encoder.transformer(embedded, tokens, tokens < 0)
    return cosine_similarity(states, embedded, dim=2).mean().item()


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["transeq", "transeq_trans"])
@pytest.mark.parametrize("size", [None, 0.05, 0.37], ids=["random", "small-vectors", "glove"])
def test_a_new_transformer_of_full_size_does_not_drown_the_words(arch, size, tmp_path):
    if size:
        rows = torch.randn(len(WORDS), 300, generator=torch.Generator().manual_seed(0)) * size
        lines = (" ".join([w, *map(str, row)]) for w, row in zip(WORDS, rows.tolist(), strict=True))
        (tmp_path / "vectors.txt").write_text("\n".join(lines))
        arch += f" --word-vectors {tmp_path / 'vectors.txt'}"
    assert likeness_to_the_words(build(arch, dictionary(WORDS), sizes="")) > 0.98


def test_blocks_that_start_at_zero_learn_all_the_same():
    model = build("transeq --dropout 0").train()
    layers = model.encoder.transformer.layers
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(2):
        optimizer.zero_grad()
        model(**batch([[4, 5, 6]], [[7, 8]]))[0][..., 4].sum().backward()
        optimizer.step()
    assert all(p.grad.any() for name, p in layers.named_parameters() if name.endswith("weight"))


def test_a_shared_table_is_amplified_for_the_transformer_alone():
    decoder = build("transeq --share-all-embeddings", dictionary(WORDS), sizes="").decoder
    assert decoder.embed_tokens(torch.arange(4, 44)).std().item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("version", "gain"), [(1, 1.0), (2, 0.37 * 4)])
def test_weights_keep_the_scale_of_their_version(version, gain):
    first, inputs = build_as_if_trained("transeq"), batch([[4, 5, 6]], [[7, 8]])
    first.encoder.transformer.gain = gain
    second = build("transeq", seed=2)
    second.load_state_dict(first.state_dict() | {"version": torch.tensor(version)})
    assert_close(second(**inputs)[0], first(**inputs)[0])
    assert second.state_dict()["version"] == version
