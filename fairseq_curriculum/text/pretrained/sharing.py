"""A base model's record and tokeniser, as a model folder holds them for other people."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairseq_curriculum.text.pretrained.base_model import BaseModel, is_on_hub

_TOKENIZER_SETTINGS = "tokenizer_config.json"


def shared_base(base: BaseModel) -> BaseModel:
    shared = base.copy()
    shared["name"] = base["name"] if is_on_hub(base) else Path(base["name"]).name
    shared["config"] = without_paths(base["config"])
    return shared


def shared_tokenizer(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """In the words of transformers 4, which transformers 5 still understands."""
    settings = without_paths(json.loads(files[_TOKENIZER_SETTINGS]))
    if isinstance(settings.get("extra_special_tokens"), list):
        settings["additional_special_tokens"] = settings.pop("extra_special_tokens")
    if settings.get("tokenizer_class") == "TokenizersBackend":
        settings["tokenizer_class"] = "PreTrainedTokenizerFast"
    return {**files, _TOKENIZER_SETTINGS: json.dumps(settings, indent=2).encode()}


def without_paths(settings: Mapping[str, Any]) -> dict[str, Any]:
    """transformers keeps any setting that it is given, such as where a vocabulary was read from."""
    return {
        name: without_paths(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if not (isinstance(value, str) and Path(value).is_absolute())
    }
