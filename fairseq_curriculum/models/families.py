"""The kinds of model that a model folder can hold, and all that export needs to know of each.

Only the settings named here pass from a checkpoint to a model folder, and from a folder to
fairseq. The others hold paths to read and modules to import, and say nothing about inference.
"""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import torch
from fairseq.data import Dictionary
from fairseq.models import MODEL_REGISTRY

from fairseq_curriculum.models.ctranslate2_spec import obstacle, transformer_spec
from fairseq_curriculum.models.pretrained import standard
from fairseq_curriculum.models.pretrained.model import PretrainedConfig
from fairseq_curriculum.models.transeq.config import TranseqConfig

Architecture = Mapping[str, Any]


class NoCTranslate2Error(Exception):
    """CTranslate2 cannot compute what a model computes. The message says why."""


class Family(Protocol):
    settings: Sequence[str]
    """The names of those that shape the model. Their values are plain JSON."""

    def config(self, architecture: Architecture) -> Any:
        """What the model's `build_model` takes."""

    def ctranslate2_spec(self, model: Any, architecture: Architecture) -> Any:
        """The model in CTranslate2's form. Raises `NoCTranslate2Error` if it has none."""

    def stored(self, model: Any) -> Any:
        """The module whose weights model.safetensors holds."""
        return model

    def write_own_files(
        self, model: Any, folder: Path, *, never: Sequence[str], longest: int
    ) -> bool:
        """Those that other tools load the model by, if any. No output holds the symbols `never`."""
        return False


class _Transformer(Family):
    settings = (
        *(
            f"{side}_{name}"
            for side in ("encoder", "decoder")
            for name in ("layers", "embed_dim", "ffn_embed_dim", "attention_heads",
                         "normalize_before", "learned_pos")
        ),
        "activation_fn", "decoder_input_dim", "decoder_output_dim", "max_source_positions",
        "max_target_positions", "share_all_embeddings", "share_decoder_input_output_embed",
        "no_token_positional_embeddings", "no_scale_embedding", "layernorm_embedding",
        "no_decoder_final_norm", "no_cross_attention", "cross_self_attention",
        "adaptive_softmax_cutoff", "adaptive_softmax_factor", "tie_adaptive_weights",
        "tie_adaptive_proj",
    )  # fmt: skip

    def config(self, architecture: Architecture) -> Namespace:
        cfg = Namespace(**architecture)
        if cutoff := architecture.get("adaptive_softmax_cutoff"):  # fairseq would eval() a string
            cfg.adaptive_softmax_cutoff = [int(n) for n in str(cutoff).strip("[]()").split(",")]
        return cfg

    def ctranslate2_spec(self, model: Any, architecture: Architecture) -> Any:
        if reason := obstacle(architecture):
            raise NoCTranslate2Error(reason)
        return transformer_spec(model, architecture)


class _Transeq(Family):
    settings = tuple(
        item.name
        for item in fields(TranseqConfig)
        if not item.name.startswith(("_", "plain_")) and "word_vectors" not in item.name
    )

    def config(self, architecture: Architecture) -> TranseqConfig:
        return TranseqConfig(**architecture)

    def ctranslate2_spec(self, model: Any, architecture: Architecture) -> Any:
        raise NoCTranslate2Error("CTranslate2 runs transformers only, not TRANSEQ")


class _Pretrained(Family):
    settings = ("base_model",)

    def config(self, architecture: Architecture) -> PretrainedConfig:
        return PretrainedConfig(**architecture)

    def ctranslate2_spec(self, model: Any, architecture: Architecture) -> Any:
        try:
            return standard.ctranslate2_spec(model)
        except (AttributeError, KeyError, ValueError) as error:
            kind = model.network.config.model_type
            raise NoCTranslate2Error(f"it cannot convert this {kind} model") from error

    def stored(self, model: Any) -> Any:
        return model.network

    def write_own_files(
        self, model: Any, folder: Path, *, never: Sequence[str], longest: int
    ) -> bool:
        standard.write_configuration(model, folder, never=never, longest=longest)
        return True


# By the model's name in fairseq.
FAMILIES: dict[str, Family] = {
    "transformer": _Transformer(),
    **dict.fromkeys(("transeq", "transeq_trans", "transeq_seq", "transeq_small"), _Transeq()),
    "pretrained": _Pretrained(),
}


def plain_settings(name: str, given: Architecture) -> dict[str, Any]:
    return {key: given[key] for key in FAMILIES[name].settings if given.get(key) is not None}


def build(
    name: str, architecture: Architecture, source: Sequence[str], target: Sequence[str]
) -> Any:
    """The model with random weights, ready for inference. `source` and `target` are symbols."""
    cfg = FAMILIES[name].config(plain_settings(name, architecture))
    task = SimpleNamespace(
        source_dictionary=_dictionary(source), target_dictionary=_dictionary(target)
    )
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are none of our business
        model = MODEL_REGISTRY[name].build_model(cfg, task)
    return model.eval().requires_grad_(False)


def _dictionary(symbols: Sequence[str]) -> Dictionary:
    dictionary = Dictionary()
    for symbol in symbols[dictionary.nspecial :]:
        dictionary.add_symbol(symbol, overwrite=True)
    return dictionary
