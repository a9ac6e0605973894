"""Checks that TRANSEQ and the rewriter must both pass."""

import torch
from torch.testing import assert_close

from models.helper import EOS, batch, dictionary, log_probs

SOURCES = [[4, 5, 4], [6, 7, 8, 9, 10, 11, 4, 5, 6], [], [11]]
TARGETS = [[4, 5, 4, 9, 5], [8], [], [10, 11]]


def assert_steps_equal_the_full_sequence(model):
    inputs = batch(SOURCES, [[4, 5, 4], [7, 8, 9], [10, 11, 4], [5, 5, 5]])
    full, previous = log_probs(model, inputs), inputs["prev_output_tokens"]
    encoded, state = model.encoder(inputs["src_tokens"]), {}
    for step, order in enumerate(map(torch.tensor, [[3, 1, 0, 2], [1, 2, 2, 0], [3, 1], [0]])):
        output = model.decoder(previous[:, : step + 1], encoded, incremental_state=state)
        assert_close(model.get_normalized_probs(output, log_probs=True)[:, -1], full[:, step])
        model.decoder.reorder_incremental_state_scripting(state, order)
        encoded = model.encoder.reorder_encoder_out(encoded, order)
        full, previous = full[order], previous[order]


def assert_finite_gradients(model, dtype):
    log_probs(model.train().to(dtype), batch(SOURCES, TARGETS, columns=12))[..., 4].sum().backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all(), name


def assert_search_scores_as_alone(kind, model, beam):
    generator = kind([model], dictionary(), beam_size=beam, max_len_b=6)
    together = generator({"net_input": batch(SOURCES, TARGETS)})
    for source, found in zip(SOURCES, together, strict=True):
        assert len(found) == beam
        for tokens, scores in ((h["tokens"], h["positional_scores"]) for h in found):
            alone = log_probs(model, batch([source], [tokens[:-1].tolist()]))[0]
            assert tokens[-1] == EOS
            assert_close(scores, alone.gather(1, tokens[:, None])[:, 0], atol=1e-4, rtol=0)
