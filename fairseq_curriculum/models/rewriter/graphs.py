"""The rewriter for ONNX Runtime; models/graph.py gives the two graphs' form."""

from typing import Any

import torch

from fairseq_curriculum.models.graph import (
    BEAMS,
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

# The </s> that an output begins with uses no source token: as an insertion it outweighs them all.
_STAYS = 1e15


def graphs(model: Any) -> tuple[bytes, bytes]:
    embeddings = model.encoder.embeddings()
    return _encoder(model.encoder, model.decoder, embeddings), _step(model.decoder, embeddings)


def _encoder(encoder: Any, decoder: Any, embeddings: torch.Tensor) -> bytes:
    g, width = Graph(), embeddings.size(1)
    source = g.input("source", "sentences", "tokens", kind=INT64)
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
    at_first = torch.nn.functional.pad(torch.zeros(width), (0, 1), value=decoding.AT_FIRST)
    combine = decoder.combine[0]  # its bias can go with the values, as attention adds up to 1
    return g.finished(
        state=g.Concat(memory, start, start @ moves, start * 0.0, axis=2),
        source_tokens=source.axis(1),
        one_if_usable=g.Reciprocal(real * source.differs(EOS)).axis(1),  # or else infinity
        padding=padding,
        moves=moves,
        fit_keys=(linear(states, encoder.keys) + at_first).permute(0, 2, 1),
        states=states,
        attention_keys=(states @ (decoder.query.weight * width**-0.5)).permute(0, 2, 1),
        attention_values=states @ combine.weight[:, width:].t() + combine.bias,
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
    previous, inputs = g.input("previous", *BEAMS, kind=INT64), embeddings * width**0.5
    source = g.encoded("source_tokens", kind=INT64)
    sizes = g.Concat([width, width], g.Tile(g.Shape(source, start=2), [3]), axis=0)
    parts = g.several("Split", 5, g.input("state", *BEAMS, "size"), sizes, axis=2)
    hidden, cell = (part.shaped(*BEAMS, width) for part in parts[:2])
    place, reached, written = (part.shaped(*BEAMS, "tokens") for part in parts[2:])

    by_token = [
        inputs @ lstm.weight_ih_l0[:, :width].t() + lstm.bias_ih_l0 + lstm.bias_hh_l0,
        -torch.nn.functional.pad(embeddings, (0, 1), value=1),
        decoding.chance(decoder.insert(inputs)).index_fill(0, torch.tensor(EOS), _STAYS),
    ]
    gates, misfitting, inserts = (g.Gather(table, previous) for table in by_token)
    same = previous.axis(2).equals(source)
    misfits = misfitting @ g.encoded("fit_keys", width + 1) - same * decoding.FOR_A_COPY
    # A sigmoid, as 1 / (odds + 1). ONNX Runtime's own errs by 1e-7, too much for a chance of 1e-6.
    odds = g.Exp(g.Clip(misfits, -decoding.LARGEST, decoding.LARGEST))
    used = (reached / (odds + g.encoded("one_if_usable"))).shifted().shaped(*BEAMS, "tokens")
    place = used + place * inserts
    place = place / place.total(2)
    reached, written = place @ g.encoded("moves", "tokens"), g.Max(written, same)

    both = g.Concat(hidden, reached @ g.encoded("states", "tokens", width), axis=2)
    gates = gates + both @ torch.cat([lstm.weight_hh_l0, lstm.weight_ih_l0[:, width:]], 1).t()
    enter, stay, new, leave = gates.split(width, width, width, width)
    cell = g.Sigmoid(stay) * cell + g.Sigmoid(enter) * g.Tanh(new)
    hidden = g.Sigmoid(leave) * g.Tanh(cell)

    cues = g.Log(reached + decoding.FAR), g.Log(place + decoding.FAR)
    weights = linear(hidden, decoder.cue_weights).split(1, 1, 1)
    scores = hidden @ g.encoded("attention_keys", width) + g.encoded("padding")
    for weight, cue in zip(weights, (*cues, written * decoding.WRITTEN_GAIN), strict=True):
        scores = scores + weight * cue
    attention, (combine, norm) = g.Softmax(scores), decoder.combine
    read = attention @ g.encoded("attention_values", "tokens", width)
    features = normalised(hidden @ combine.weight[:, :width].t() + read, norm)
    copying = linear(features, decoder.copy_gate), attention, source
    return g.finished(
        **candidates(features, (embeddings, decoder.bias), copying),
        next_state=g.Concat(hidden, cell, place, reached, written, axis=2),
    )
