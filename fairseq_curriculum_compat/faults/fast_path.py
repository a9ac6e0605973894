"""A loaded post-norm encoder takes a BetterTransformer path that today's torch rejects."""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around


def has_fast_path(layer_class: Any) -> bool:
    return "can_use_fastpath" in layer_class.forward.__code__.co_names


@around(
    "TransformerEncoderLayerBase.__init__",
    only_if=lambda module: has_fast_path(module.TransformerEncoderLayerBase),
)
def disable(init: Function, layer: Any, *args: Any, **kwargs: Any) -> None:
    init(layer, *args, **kwargs)
    layer.can_use_fastpath = False
