"""The rewriter for ONNX Runtime; models/graph.py gives the two graphs' form."""

from typing import Any

import torch

from fairseq_curriculum.models.graph import (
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
from fairseq_curriculum.models.rewriter import decoder as decoding
from fairseq_curriculum.models.rewriter import encoder as encoding
from fairseq_curriculum.models.rewriter.place import JUMP, LEAST_LOG
from fairseq_curriculum.text.symbols import EOS, PAD


def graphs(model: Any) -> tuple[bytes, bytes]:
    embeddings = model.encoder.embeddings()
    return _encoder(model.encoder, model.decoder, embeddings), _step(model.decoder, embeddings)


def _encoder(encoder: Any, decoder: Any, embeddings: torch.Tensor) -> bytes:
    g, width = Graph(), embeddings.size(1)
    source = g.input("source", 2, INT64)
    real, padding = source.differs(PAD), g.Log(source.differs(PAD)).axis(1)
    states = g.Gather(embeddings * width**0.5, source)
    for layer in encoder.layers:
        ahead, _ = recurrent(states, real, layer.forwards.rnn, "forward")
        back, _ = recurrent(states, real, layer.backwards.rnn, "reverse")
        states = normalised(states + g.Concat(ahead, back, axis=2) * encoding.LSTM_GAIN, layer.norm)

    layer, at = encoder.attention, places(source)
    repeats = source.axis(1, 2).equals(source.axis(1, 3)) * at.axis(0).differs(at.axis(1))
    bias, heads = repeats * layer.repeats[:, None, None] + padding.axis(1), len(layer.repeats)
    query, key, value = linear(states, layer.inputs).split(width, width, width)
    read = self_attention(query * (width // heads) ** -0.5, key, value, heads, bias)
    states = normalised(states + linear(read, layer.output), layer.norm)

    skips = g.Squeeze(linear(states, encoder.skip), [2]) + encoding.SKIP_AT_FIRST
    moves = _moves(g.Where(g.Equal(source, EOS), encoding.NEVER, skips), real)
    start = (real * at.equals(0)).axis(1)
    memory = g.Expand(g.ReduceSum(start, [2]) * 0.0, [1, 1, 2 * width])
    return g.finished(
        state=g.Concat(memory, start, start @ moves, start * 0.0, axis=2),
        source_tokens=source.axis(1),
        usable=(real * source.differs(EOS)).axis(1),
        padding=padding,
        moves=moves,
        fit_keys=linear(states, encoder.keys).permute(0, 2, 1),
        read_gates=states @ decoder.lstm.rnn.weight_ih_l0[:, width:].t(),
        attention_keys=(states @ (decoder.query.weight * width**-0.5)).permute(0, 2, 1),
        attention_values=states @ decoder.combine[0].weight[:, width:].t(),
    )


def _moves(skips: Value, real: Value) -> Value:
    """As in place.py."""
    g = skips.graph
    before = g.CumSum(g.Neg(g.Softplus(g.Neg(skips))), 1, exclusive=1)
    onward = (before - g.Softplus(skips)).axis(1) - before.axis(2)
    jump = g.Div(JUMP, real.total(1)).axis(1)
    return (g.Trilu(g.Exp(g.Clip(onward, LEAST_LOG, 0.0))) + jump) * real.axis(1)


def _step(decoder: Any, embeddings: torch.Tensor) -> bytes:
    g, width, lstm = Graph(patient="yes"), embeddings.size(1), decoder.lstm.rnn
    previous, source = g.input("previous", 2, INT64), g.input("source_tokens", 3, INT64)
    state, inputs = g.input("state"), embeddings * width**0.5
    sizes = g.Concat([width, width], g.Tile(g.Shape(source, start=2), [3]), axis=0)
    hidden, cell, place, reached, written = g.several("Split", 5, state, sizes, axis=2)

    # The </s> that an output begins with uses no source token, and so leaves the place as it is.
    moving = torch.arange(len(inputs)).ne(EOS).float()[:, None]
    by_token = [
        inputs @ lstm.weight_ih_l0[:, :width].t() + lstm.bias_ih_l0 + lstm.bias_hh_l0,
        torch.nn.functional.pad(embeddings, (0, 1), value=1),
        decoding.chance(decoder.insert(inputs)),
        moving,
    ]
    gates, fitting, inserts, is_moving = (g.Gather(table, previous) for table in by_token)
    same = previous.axis(2).equals(source)
    fits = fitting @ g.input("fit_keys") + same * decoding.FOR_A_COPY + decoding.AT_FIRST
    uses = _exact_sigmoid(g.Clip(fits, -decoding.LARGEST, decoding.LARGEST)) * g.input("usable")
    place = (reached * uses * is_moving).shifted() + place * inserts
    place = place / place.total(2)
    reached, written = place @ g.input("moves"), g.Max(written, same)

    gates = gates + reached @ g.input("read_gates") + hidden @ lstm.weight_hh_l0.t()
    enter, stay, new, leave = gates.split(width, width, width, width)
    cell = g.Sigmoid(stay) * cell + g.Sigmoid(enter) * g.Tanh(new)
    hidden = g.Sigmoid(leave) * g.Tanh(cell)

    cues = g.Log(reached + decoding.FAR), g.Log(place + decoding.FAR)
    weights = linear(hidden, decoder.cue_weights).split(1, 1, 1)
    scores = hidden @ g.input("attention_keys") + g.input("padding")
    for weight, cue in zip(weights, (*cues, written * decoding.WRITTEN_GAIN), strict=True):
        scores = scores + weight * cue
    attention, (combine, norm) = g.Softmax(scores), decoder.combine
    combined = hidden @ combine.weight[:, :width].t() + attention @ g.input("attention_values")
    features = normalised(combined + combine.bias, norm)
    copying = linear(features, decoder.copy_gate), attention, source
    return g.finished(
        **candidates(features, (embeddings, decoder.bias), copying),
        next_state=g.Concat(hidden, cell, place, reached, written, axis=2),
    )


def _exact_sigmoid(x: Value) -> Value:
    """ONNX Runtime's own is exact to 1e-7, which is no precision for a chance of 1e-6."""
    return x.graph.Reciprocal(x.graph.Exp(x.graph.Neg(x)) + 1.0)
