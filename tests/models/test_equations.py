"""The model against plain loops over one sentence, written from the equations."""

import math

import pytest
import torch
from torch.testing import assert_close

from fairseq_curriculum.models.copying import copy_mixture
from models.helper import EOS, batch, build_as_if_trained, log_probs

SOURCE, TARGET = [4, 7, 4], [5, 4]


def gru_loop(gru, inputs, s):
    """Equations 1 to 4, but with the reset gate after the recurrent matrix."""
    (u_r, u_z, u_h), (w_r, w_z, w_h) = gru.weight_ih_l0.chunk(3), gru.weight_hh_l0.chunk(3)
    (a_r, a_z, a_h), (b_r, b_z, b_h) = gru.bias_ih_l0.chunk(3), gru.bias_hh_l0.chunk(3)
    states = []
    for x in inputs:
        z = torch.sigmoid(u_z @ x + a_z + w_z @ s + b_z)
        r = torch.sigmoid(u_r @ x + a_r + w_r @ s + b_r)
        h = torch.tanh(u_h @ x + a_h + r * (w_h @ s + b_h))
        s = (1 - z) * h + z * s
        states.append(s)
    return torch.stack(states)


def copy_loop(decoder, state, memory, source, bonus=0):
    scores = memory @ decoder.attention.query(state) / math.sqrt(16) + bonus
    attention = torch.softmax(scores, dim=0)
    feature = torch.tanh(decoder.attention.combine(torch.cat([state, attention @ memory])))
    gate = torch.sigmoid(decoder.copy_gate(feature))[0]
    probabilities = gate * torch.softmax(decoder.output_projection(feature), dim=0)
    for token, weight in zip(source, attention, strict=True):
        probabilities[token] += (1 - gate) * weight
    return probabilities.log()


@pytest.mark.parametrize("arch", ["transeq", "transeq_trans", "transeq_seq", "transeq --copy-gate"])
@torch.no_grad()
def test_the_stack_equals_a_plain_loop(arch):
    model = build_as_if_trained(arch)
    encoder, decoder = model.encoder, model.decoder
    source = torch.tensor([*SOURCE, EOS])
    memory = encoder.embed_tokens.weight[source] * math.sqrt(16)
    if arch != "transeq_seq":
        memory = encoder.transformer(memory[:, None], source[None], source[None] < 0)[:, 0]
    if arch == "transeq_trans":
        start = memory.mean(dim=0)
    else:
        memory = gru_loop(encoder.gru.rnn, memory, torch.zeros(16))
        start = memory[-1]
    previous = decoder.embed_tokens.weight[[EOS, *TARGET]] * math.sqrt(16)
    states = gru_loop(decoder.gru.rnn, previous, start)
    if "copy" in arch:
        expected = torch.stack([copy_loop(decoder, state, memory, source) for state in states])
    else:
        expected = decoder.output_projection(states).log_softmax(dim=1)

    padded = batch([SOURCE, [8] * 9], [TARGET, [9] * 6])
    assert_close(log_probs(model, padded)[0, :3], expected)


def tracking_loop(decoder, state, memory, source, written):
    """The next state and log-probabilities, after the tokens `written`, of which </s> is first."""
    places = [row for token, row in zip(source, memory, strict=True) if token == written[-1]]
    read = torch.stack(places).mean(dim=0) if places else torch.zeros(16)
    embedded = decoder.embed_tokens.weight[written[-1]] * math.sqrt(16)
    (state,) = gru_loop(decoder.gru.rnn, [torch.cat([embedded, read])], state)
    cues = [
        [
            *(n <= len(written) and [EOS, *source[:j]][-n:] == written[-n:] for n in (1, 2, 3)),
            token in written,
        ]
        for j, token in enumerate(source)
    ]
    bonus = torch.tensor(cues).float() @ decoder.attention.cue_weights(state)
    return state, copy_loop(decoder, state, memory, source, bonus)


@torch.no_grad()
def test_the_small_model_equals_a_plain_loop():
    model = build_as_if_trained("transeq_small")
    encoder, decoder = model.encoder, model.decoder
    source, target = [4, 7, 5, 6, 4, 7, 8, EOS], [4, 7, 5, 6, 9, 4, 7, 8]
    tokens = torch.tensor([source])
    below = encoder.transformer(encoder.embed_tokens(tokens.t()), tokens, tokens < 0)[:, 0]
    ahead = gru_loop(encoder.gru.forwards.rnn, below, torch.zeros(8))
    back = gru_loop(encoder.gru.backwards.rnn, below.flip(0), torch.zeros(8))
    memory, state = torch.cat([ahead, back.flip(0)], dim=1), torch.cat([ahead[-1], back[-1]])

    actual = log_probs(model, batch([source[:-1], [8] * 9], [target, [9] * 11]))[0]
    for step in range(len(target) + 1):
        state, expected = tracking_loop(decoder, state, memory, source, [EOS, *target[:step]])
        assert_close(actual[step], expected)


def test_a_repeated_source_word_gets_the_sum_of_its_attention():
    gate = torch.tensor([[[math.log(1 / 4)]]])  # g = 0.2
    attention, source = torch.tensor([[[0.5, 0.25, 0.25]]]), torch.tensor([[3, 0, 3]])
    mixed = copy_mixture(torch.zeros(1, 1, 4), gate, attention, source)
    assert mixed.exp().flatten().tolist() == pytest.approx([0.25, 0.05, 0.05, 0.65])


def test_a_saturated_copy_gate_keeps_finite_gradients():
    logits = torch.tensor([[[200.0, -200.0, 0.0]]], requires_grad=True)
    gate = torch.tensor([[[-200.0]]], requires_grad=True)
    mixed = copy_mixture(logits, gate, torch.ones(1, 1, 1), torch.tensor([[2]]))
    (mixed.sum() * 2**15).backward()
    assert all(tensor.isfinite().all() for tensor in [mixed, logits.grad, gate.grad])


@torch.no_grad()
def test_the_transformer_stack_equals_fairseqs_own_layers():
    stack = build_as_if_trained("transeq").encoder.transformer
    tokens = torch.tensor([[1, 1, 4, EOS], [5, 6, 7, EOS]])
    embedded, padding = torch.randn(4, 2, 16), tokens.eq(1)
    expected = embedded * 0.37 * math.sqrt(16) + stack.embed_positions(tokens).transpose(0, 1)
    for layer in stack.layers:
        expected = layer(expected, padding)
    assert_close(stack(embedded, tokens, padding), stack.layer_norm(expected))
