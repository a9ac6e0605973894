"""From token vectors to a sentence's, as a sentence-transformers model's own files prescribe."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from fairseq_curriculum.errors import UserError

_MODES = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "lasttoken": "lasttoken"}
_FIX = "name a model whose steps are a transformer, pooling, and dense layers with tanh or none"


class Pooling:
    """A model without those files is read whole, and its token vectors are averaged."""

    def __init__(self, name: str) -> None:
        self._name, self.mode = name, "mean"
        self._dense: list[tuple[dict[str, Tensor], bool]] = []
        try:
            modules = self._json("modules.json") or []
            own = (modules and self._json("sentence_bert_config.json")) or {}
            self.limit: int | None = own.get("max_seq_length")
            self.lowercase = bool(own.get("do_lower_case"))
            for module in modules:
                self._add(module["type"].rpartition(".")[2], module["path"])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(
                f"the sentence-transformers files of {name} are damaged or incomplete "
                f"({error!r}); download or save the model again"
            ) from error

    def _file(self, file: str) -> str | None:
        from transformers.utils.hub import cached_file

        try:
            return cached_file(self._name, file)
        except OSError:  # offline, a file that the model lacks looks like one that cannot be had
            return None

    def _json(self, file: str) -> Any:
        path = self._file(file)
        return path and json.loads(Path(path).read_bytes())

    def _add(self, kind: str, folder: str) -> None:
        if kind in ("Transformer", "Normalize"):  # a cosine ignores length
            return
        if kind not in ("Pooling", "Dense"):
            raise UserError(f"{self._name} has a step of the kind {kind}; {_FIX}")
        if not (settings := self._json(f"{folder}/config.json")):
            raise LookupError(f"{folder}/config.json")
        if kind == "Pooling":
            flags = [key for key, on in settings.items() if key.startswith("pooling_mode_") and on]
            modes = [flag.removeprefix("pooling_mode_") for flag in flags]
            self.mode = settings.get("pooling_mode") or "+".join(_MODES.get(m, m) for m in modes)
            if self.mode not in _MODES.values():
                raise UserError(
                    f"{self._name} pools by {self.mode}; name a model that pools by one of "
                    f"{', '.join(_MODES.values())}"
                )
            return
        activation = settings["activation_function"].rpartition(".")[2]
        weights = self._file(f"{folder}/model.safetensors")
        if not weights or activation not in ("Tanh", "Identity"):
            raise UserError(f"cannot read {folder} of {self._name}; {_FIX}, saved as safetensors")
        self._dense.append((load_file(weights), activation == "Tanh"))

    def __call__(self, states: Tensor, mask: Tensor) -> Tensor:
        """From (sentences, tokens, width), and a mask of the real tokens, to (sentences, width)."""
        if self.mode == "mean":
            pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        elif self.mode == "max":
            pooled = states.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
        else:  # the padding may be on either side
            place = mask.argmax(1) if self.mode == "cls" else mask.cumsum(1).argmax(1)
            pooled = states[torch.arange(len(states)), place]
        for weights, tanh in self._dense:
            pooled = pooled @ weights["linear.weight"].to(pooled).T
            if "linear.bias" in weights:
                pooled = pooled + weights["linear.bias"].to(pooled)
            pooled = pooled.tanh() if tanh else pooled
        return pooled
