"""TRANSEQ and its variants for ONNX Runtime; models/graph.py gives the two graphs' form."""

import math
from typing import Any

import torch

from fairseq_curriculum.models.graph import (
    BEAMS,
    FLOAT,
    INT64,
    Graph,
    Value,
    candidates,
    linear,
    normalised,
    places,
    recurrent,
    self_attention,
)
from fairseq_curriculum.models.transeq.gru import BidirectionalGRU
from fairseq_curriculum.text.symbols import EOS, PAD

_LONGEST_WAVE = 10_000


def graphs(model: Any) -> tuple[bytes, bytes]:
    return _encoder(model.encoder, model.decoder), _step(model.decoder)


def _embedded(tokens: Value, table: Any) -> Value:
    return tokens.graph.Gather(table.weight * table.scale, tokens)


def _encoder(encoder: Any, decoder: Any) -> bytes:
    g = Graph()
    source = g.input("source", "sentences", "tokens", kind=INT64)
    real, states = source.differs(PAD), _embedded(source, encoder.embed_tokens)
    padding = g.Log(real).axis(1)
    if encoder.transformer is not None:
        states = _transformer(encoder.transformer, states, source, padding)
    if isinstance(gru := encoder.gru, BidirectionalGRU):
        ahead = recurrent(states, real, gru.forwards.rnn, "forward")
        back = recurrent(states, real, gru.backwards.rnn, "reverse")
        states, summary = (g.Concat(*both, axis=2) for both in zip(ahead, back, strict=True))
    elif gru is not None:
        states, summary = recurrent(states, real, gru.rnn, "forward")
    else:
        is_bridged = isinstance(encoder.bridge, torch.nn.Linear)
        states = linear(states, encoder.bridge) if is_bridged else states
        summary = (real / real.total(1)).axis(1) @ states
    outputs = {"state": summary}
    if attention := decoder.attention:
        keys = states @ (attention.query.weight * attention.query.in_features**-0.5)
        outputs |= {"states": states, "keys": keys.permute(0, 2, 1), "padding": padding}
    if decoder.copy_gate:
        outputs["source_tokens"] = source.axis(1)
    if decoder.tracks:
        outputs["state"] = g.Concat(summary, *[real.axis(1) * 0.0] * 3, axis=2)
        outputs["before"] = source.axis(1).shifted(EOS)
    return g.finished(**outputs)


def _transformer(stack: Any, embedded: Value, source: Value, padding: Value) -> Value:
    g, width = source.graph, stack.embed_positions.embedding_dim
    rates = torch.exp(torch.arange(width // 2) * -(math.log(_LONGEST_WAVE) / (width // 2 - 1)))
    angles = g.Cast(places(source) + (PAD + 1), to=FLOAT).axis(1) * rates  # as fairseq counts
    positions = g.Pad(g.Concat(g.Sin(angles), g.Cos(angles), axis=1), [0, 0, 0, width % 2])
    states = (embedded * stack.gain if stack.amplifies else embedded) + positions
    for layer in stack.layers:
        x, heads = normalised(states, layer.self_attn_layer_norm), layer.self_attn
        query, key, value = (linear(x, p) for p in (heads.q_proj, heads.k_proj, heads.v_proj))
        read = self_attention(query * heads.scaling, key, value, heads.num_heads, padding.axis(1))
        states = states + linear(read, heads.out_proj)
        x = normalised(states, layer.final_layer_norm)
        states = states + linear(g.Relu(linear(x, layer.fc1)), layer.fc2)
    return normalised(states, stack.layer_norm)


def _step(decoder: Any) -> bytes:
    g, gru, attention = Graph(), decoder.gru.rnn, decoder.attention
    previous, units = g.input("previous", *BEAMS, kind=INT64), gru.hidden_size
    hidden = g.input("state", *BEAMS, "size")
    inputs, cues, carried = _embedded(previous, decoder.embed_tokens), [], []
    if attention:
        states = g.encoded("states", "tokens", "width")
    if decoder.copy_gate:
        source = g.encoded("source_tokens", kind=INT64)
    if decoder.tracks:  # as in tracking.py
        sizes = g.Concat([units], g.Tile(g.Shape(source, start=2), [3]), axis=0)
        hidden, one, two, written = g.several("Split", 4, hidden, sizes, axis=2)
        before = g.encoded("before", kind=INT64)
        same, follows = (previous.axis(2).equals(tokens) for tokens in (source, before))
        cues = [follows, follows * one.shifted(), follows * two.shifted(), g.Max(written, same)]
        carried = [*cues[:2], cues[3]]
        inputs = g.Concat(inputs, (same / g.Max(same.total(2), 1.0)) @ states, axis=2)

    of_input = (inputs @ gru.weight_ih_l0.t() + gru.bias_ih_l0).split(2 * units, units)
    of_state = (hidden @ gru.weight_hh_l0.t() + gru.bias_hh_l0).split(2 * units, units)
    reset, keep = g.Sigmoid(of_input[0] + of_state[0]).split(units, units)
    new = g.Tanh(of_input[1] + reset * of_state[1])
    features = hidden = new + keep * (hidden - new)

    copying: list[Value] = []
    if attention:
        scores = hidden @ g.encoded("keys", units) + g.encoded("padding")
        weights = linear(hidden, attention.cue_weights).split(*[1] * len(cues)) if cues else []
        for weight, cue in zip(weights, cues, strict=True):
            scores = scores + weight * cue
        shares = g.Softmax(scores)
        features = g.Tanh(linear(g.Concat(hidden, shares @ states, axis=2), attention.combine))
        copying = [linear(features, decoder.copy_gate), shares, source] if decoder.copy_gate else []
    projection = decoder.output_projection.weight, decoder.output_projection.bias
    return g.finished(
        **candidates(features, projection, copying), next_state=g.Concat(hidden, *carried, axis=2)
    )
