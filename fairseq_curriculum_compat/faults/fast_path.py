"""A loaded post-norm encoder takes a BetterTransformer path that today's torch rejects."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import wrap


def has_fast_path(layer_class: Any) -> bool:
    return "can_use_fastpath" in layer_class.forward.__code__.co_names


@contextmanager
def disable(transformer_layer: ModuleType) -> Iterator[None]:
    yield
    layer_class = transformer_layer.TransformerEncoderLayerBase
    if not has_fast_path(layer_class):
        return
    record(__name__)

    @wrap(layer_class, "__init__")
    def _(init: Callable[..., None], layer: Any, *args: Any, **kwargs: Any) -> None:
        init(layer, *args, **kwargs)
        layer.can_use_fastpath = False
