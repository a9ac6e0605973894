"""Writing a model for ONNX Runtime: an encoder, and one step of the decoder for a whole beam.

The graphs are written by hand, and not traced from torch, so that whatever depends only on the
source or on one token is computed once, and no beam has a copy of its source.

The encoder takes `source` (sentences, tokens), padded on the right. It gives `state` (sentences,
1, size), and any other outputs, which each step gets again. A step takes those, the `state` and the
last token of each hypothesis, and gives the next state and the likeliest tokens; see `candidates`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fairseq_curriculum.kernels.copy_loss import LEAST_PROBABILITY

_OPSET, _IR_VERSION = 18, 8
_SUREST_GATE = 60.0  # a logit whose exponential float32 can hold
FLOAT, INT32, INT64 = 1, 6, 7  # ONNX's numbers for them
BEAMS = "sentences", "hypotheses"


@dataclass(frozen=True)
class Value:
    graph: "Graph"
    name: str

    def __add__(self, other: Any) -> "Value":
        return self.graph.Add(self, other)

    def __sub__(self, other: Any) -> "Value":
        return self.graph.Sub(self, other)

    def __mul__(self, other: Any) -> "Value":
        return self.graph.Mul(self, other)

    def __truediv__(self, other: Any) -> "Value":
        return self.graph.Div(self, other)

    def __matmul__(self, other: Any) -> "Value":
        return self.graph.MatMul(self, other)

    def equals(self, other: Any) -> "Value":
        """1.0 or 0.0"""
        return self.graph.Cast(self.graph.Equal(self, other), to=FLOAT)

    def differs(self, other: Any) -> "Value":
        return self.graph.Sub(1.0, self.equals(other))

    def axis(self, *places: int) -> "Value":
        """With new axes of size 1."""
        return self.graph.Unsqueeze(self, list(places))

    def permute(self, *order: int) -> "Value":
        return self.graph.Transpose(self, perm=order)

    def total(self, axis: int) -> "Value":
        return self.graph.ReduceSum(self, [axis])

    def split(self, *sizes: int) -> Sequence["Value"]:
        """Along the last axis."""
        return self.graph.several("Split", len(sizes), self, list(sizes), axis=-1)

    def shaped(self, *sizes: int | str) -> "Value":
        """Where it knows that two shapes are equal, ONNX Runtime uses the same memory again."""
        self.graph.declare(self.name, sizes)
        return self

    def shifted(self, first: float = 0.0) -> "Value":
        """One place to the right, along the last axis."""
        return self.graph.Pad(self, [1, -1], first, [-1])


class Graph:
    """`graph.Softmax(x, axis=2)` adds that operator. Tensors and numbers become constants."""

    def __init__(self, **notes: str) -> None:
        self._notes = notes
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._shapes: list[Any] = []

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return lambda *inputs, **settings: self.several(operator, 1, *inputs, **settings)[0]

    def several(self, operator: str, count: int, *inputs: Any, **settings: Any) -> list[Value]:
        from onnx import helper

        names = [f"{operator}{len(self._nodes)}.{i}" for i in range(count)]
        self._nodes.append(
            helper.make_node(operator, [*map(self._name, inputs)], names, **settings)
        )
        return [Value(self, name) for name in names]

    def _name(self, given: Any) -> str:
        from onnx import numpy_helper

        if isinstance(given, Value):
            return given.name
        array = np.asarray(given.detach() if isinstance(given, Tensor) else given)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)

    def input(self, name: str, *sizes: int | str, kind: int = FLOAT) -> Value:
        """A size that varies has a name."""
        from onnx import helper

        self._inputs.append(helper.make_tensor_value_info(name, kind, sizes))
        return Value(self, name)

    def encoded(
        self, name: str, rows: int | str = 1, columns: int | str = "tokens", kind: int = FLOAT
    ) -> Value:
        """One of the encoder's outputs, as an input."""
        return self.input(name, "sentences", rows, columns, kind=kind)

    def declare(self, name: str, sizes: Sequence[int | str]) -> None:
        from onnx import helper

        self._shapes.append(helper.make_tensor_value_info(name, FLOAT, sizes))

    def finished(self, **outputs: Value) -> bytes:
        from onnx import helper

        self._nodes += [helper.make_node("Identity", [v.name], [n]) for n, v in outputs.items()]
        named = list(map(helper.make_empty_tensor_value_info, outputs))
        graph = helper.make_graph(self._nodes, "model", self._inputs, named, self._constants)
        graph.value_info.extend(self._shapes)
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        helper.set_model_props(model, self._notes)
        return bytes(model.SerializeToString())


def linear(x: Value, layer: nn.Linear) -> Value:
    product = x @ layer.weight.t()
    return product if layer.bias is None else product + layer.bias


def normalised(x: Value, layer: nn.LayerNorm) -> Value:
    return x.graph.LayerNormalization(x, layer.weight, layer.bias, epsilon=layer.eps)


def places(source: Value) -> Value:
    """0, 1, 2 and so on, for each column."""
    g = source.graph
    return g.Range(0, g.Gather(g.Shape(source), 1), 1)


def self_attention(query: Value, key: Value, value: Value, heads: int, bias: Value) -> Value:
    """The query is scaled already. `bias` is added to the scores (sentences, heads, query, key)."""
    g = query.graph
    query, key, value = (g.Reshape(part, [0, 0, heads, -1]) for part in (query, key, value))
    weights = g.Softmax(query.permute(0, 2, 1, 3) @ key.permute(0, 2, 3, 1) + bias)
    return g.Reshape((weights @ value.permute(0, 2, 1, 3)).permute(0, 2, 1, 3), [0, 0, -1])


def recurrent(x: Value, real: Value, rnn: nn.RNNBase, direction: str) -> tuple[Value, Value]:
    """The states (sentences, tokens, units), and the last (sentences, 1, units)."""
    g, is_lstm = x.graph, isinstance(rnn, nn.LSTM)
    gates = [0, 3, 1, 2] if is_lstm else [1, 0, 2]  # ONNX keeps them in another order
    of_input, of_state, *biases = (
        rnn.get_parameter(f"{name}_l0").unflatten(0, (len(gates), -1))[gates].flatten(0, 1)[None]
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    lengths = g.Cast(g.ReduceSum(real, [1], keepdims=0), to=INT32)
    inputs = x.permute(1, 0, 2), of_input, of_state, g.Concat(*biases, axis=1), lengths
    settings = {"direction": direction, "hidden_size": rnn.hidden_size}
    settings |= {} if is_lstm else {"linear_before_reset": 1}
    states, last = g.several("LSTM" if is_lstm else "GRU", 2, *inputs, **settings)
    return g.Squeeze(states, [1]).permute(1, 0, 2), last.permute(1, 0, 2)


def candidates(
    features: Value, projection: tuple[Tensor, Tensor], copying: Sequence[Value] = ()
) -> dict[str, Value]:
    """The `count` likeliest next `tokens` of each hypothesis, and their `scores` as logarithms.

    `bias` is 0 for most tokens, -inf for one that must not come, and inf for one that must be
    among them. `copying` is as in `copy_mixture`: the gate, the attention, and the source.
    """
    g, (weight, bias) = features.graph, projection
    # The bias is one more weight, for a feature that is always 1.
    logits = g.Pad(features, [0, 1], 1.0, [-1]) @ torch.cat([weight.t(), bias[None]])
    shares = g.Softmax(logits.shaped(*BEAMS, len(bias)))
    if copying:  # divided by the gate's share, which spares a pass over the vocabulary
        gate, attention, source = copying
        odds = g.Exp(g.Clip(g.Neg(gate), -_SUREST_GATE, _SUREST_GATE))
        copied = g.Expand(source, g.Shape(attention)), attention * odds
        shares = g.ScatterElements(shares, *copied, axis=2, reduction="add")
    biased = (shares + g.input("bias", "sentences or 1", "hypotheses or 1", len(bias))).shaped(
        *BEAMS, len(bias)
    )
    ranks, tokens = g.several("TopK", 2, biased, g.input("count", 1, kind=INT64))
    chosen = g.GatherElements(shares, tokens, axis=2)
    scores = g.Log((chosen / (odds + 1.0) if copying else chosen) + LEAST_PROBABILITY)
    return {"tokens": tokens, "scores": scores + g.Min(ranks, 0.0)}
