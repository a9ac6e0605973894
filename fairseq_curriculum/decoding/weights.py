"""Building a model from plain settings and tensors.

Only the settings named here pass from a checkpoint to a model folder, and from a folder to
fairseq. The others hold paths to read and modules to import, and say nothing about inference.
"""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import safetensors.torch
import torch
from fairseq.data import Dictionary
from fairseq.models import MODEL_REGISTRY

import fairseq_curriculum.plugin  # noqa: F401
from fairseq_curriculum.decoding.folder import SETTINGS_FILE, WEIGHTS_FILE, ModelFolder, damaged
from fairseq_curriculum.models.transeq.config import TranseqConfig

TRANSFORMER = "transformer"

_PER_SIDE = [
    "layers", "embed_dim", "ffn_embed_dim", "attention_heads", "normalize_before", "learned_pos",
]  # fmt: skip
_TRANSFORMER = [
    *(f"{side}_{name}" for side in ("encoder", "decoder") for name in _PER_SIDE),
    "activation_fn", "decoder_input_dim", "decoder_output_dim", "max_source_positions",
    "max_target_positions", "share_all_embeddings", "share_decoder_input_output_embed",
    "no_token_positional_embeddings", "no_scale_embedding", "layernorm_embedding",
    "no_decoder_final_norm", "no_cross_attention", "cross_self_attention",
    "adaptive_softmax_cutoff", "adaptive_softmax_factor", "tie_adaptive_weights",
    "tie_adaptive_proj",
]  # fmt: skip
_TRANSEQ = [
    item.name
    for item in fields(TranseqConfig)
    if not item.name.startswith("_") and "word_vectors" not in item.name
]
SETTINGS = {TRANSFORMER: _TRANSFORMER} | dict.fromkeys(
    ("transeq", "transeq_trans", "transeq_seq"), _TRANSEQ
)


def _dictionary(symbols: Sequence[str]) -> Dictionary:
    dictionary = Dictionary()
    for symbol in symbols[dictionary.nspecial :]:
        dictionary.add_symbol(symbol)
    return dictionary


def build(
    name: str, architecture: Mapping[str, Any], source: Sequence[str], target: Sequence[str]
) -> Any:
    """The model with random weights, ready for inference."""
    known = {key: architecture[key] for key in SETTINGS[name] if key in architecture}
    if cutoff := known.get("adaptive_softmax_cutoff"):  # fairseq would eval() a string
        known["adaptive_softmax_cutoff"] = [int(n) for n in str(cutoff).strip("[]()").split(",")]
    task = SimpleNamespace(
        source_dictionary=_dictionary(source), target_dictionary=_dictionary(target)
    )
    cfg = Namespace(**known) if name == TRANSFORMER else TranseqConfig(**known)
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are none of our business
        model = MODEL_REGISTRY[name].build_model(cfg, task)
    return model.eval().requires_grad_(False)


def _tensors(model: Any) -> dict[str, torch.Tensor]:
    """Tied weights once, and not the uninitialised buffers with which fairseq marks a dtype."""
    distinct = {name for name, _ in [*model.named_parameters(), *model.named_buffers()]}
    return {
        name: tensor
        for name, tensor in model.state_dict().items()
        if name in distinct and not name.endswith("._float_tensor")
    }


def save_weights(model: Any, folder: Path) -> None:
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(_tensors(model)))


def load(folder: ModelFolder) -> Any:
    name, path = folder.settings["model"], folder.path / WEIGHTS_FILE
    if name not in SETTINGS:
        raise damaged(folder.path / SETTINGS_FILE, f"this release knows no model {name!r}")
    try:
        architecture = folder.settings["architecture"]
        model = build(name, architecture, folder.source_symbols, folder.target_symbols)
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise damaged(folder.path / SETTINGS_FILE, error) from error
    try:
        weights = safetensors.torch.load_file(path)
    except (FileNotFoundError, safetensors.SafetensorError) as error:
        raise damaged(path, error) from error
    shapes = [{key: t.shape for key, t in side.items()} for side in (weights, _tensors(model))]
    if shapes[0] != shapes[1]:
        raise damaged(path, f"its tensors are not those that {SETTINGS_FILE} describes")
    # Not fairseq's override, which would take the absent tied weights for an old checkpoint's.
    torch.nn.Module.load_state_dict(model, weights, strict=False)
    return model
