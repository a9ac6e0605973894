"""What training starts from: random weights, a pretrained model, or a model folder."""

import json
from dataclasses import dataclass, field
from typing import Any

from fairseq_curriculum.autotrain import budget
from fairseq_curriculum.autotrain.request import Request
from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.preparation import positions
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import DICTIONARY_FILES, ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.run.data import require_prepared_for
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline


@dataclass(frozen=True, kw_only=True)
class Start:
    appetite: budget.Appetite
    limits: dict[str, int]
    """By side, the most tokens that the model takes."""
    is_pretrained: bool = False
    flags: Flags = field(default_factory=dict)


def find_start(request: Request, data: PreparedFolder, earlier: ModelFolder | None) -> Start:
    """`earlier` is the folder of `--from`. Raises `UserError` if `data` does not suit the start."""
    pipeline, limits = data.pipeline, positions(data.pipeline)
    symbols = [read_symbols(data.bin / name) for name in DICTIONARY_FILES]
    if request.pretrained_model:
        require_prepared_for(data, request.pretrained_model)
    flags: Flags = {}
    if earlier:
        if symbols != [earlier.source_symbols, earlier.target_symbols]:
            raise UserError(
                f"{data.path} has other dictionaries than {request.from_model}; give the file of "
                f"pairs as INPUT, or prepare it with --like {request.from_model}"
            )
        flags["finetune-from-model"] = str(request.from_model)
    if isinstance(pipeline, PretrainedPipeline):
        config = pipeline.base["config"]
        flags["lr"] = pretrained_rate(config)
        if not earlier:
            flags["pretrained-model"] = request.pretrained_model or pipeline.base["name"]
        return Start(appetite=budget.PRETRAINED, limits=limits, is_pretrained=True, flags=flags)
    if earlier:
        settings = earlier.settings
        own = {"src": settings["max_source_tokens"] + 1, "tgt": settings["max_target_tokens"] + 1}
        limits = {side: min(limit, own[side]) for side, limit in limits.items()}
        return Start(appetite=budget.GOING_ON, limits=limits, flags=flags | _shape(earlier))
    if symbols[0] != symbols[1] and "arch" not in request.train_flags:
        raise UserError(
            f"{data.path} has a dictionary for each side, and transeq_small copies within one; "
            "prepare it without --separate-dictionaries, or give --train-flags='--arch transeq'"
        )
    return Start(appetite=budget.FROM_SCRATCH, limits=limits)


def pretrained_rate(config: dict[str, Any]) -> float:
    """T5's weights are far larger than other models'. Wider models get a lower rate."""
    rate, width = (0.001, 512) if "t5" in config["model_type"] else (0.0001, 768)
    return rate if config.get("d_model", width) <= width else round(0.3 * rate, 6)


def _shape(folder: ModelFolder) -> Flags:
    """The flags that rebuild the folder's model, and a rate that does not wash its weights out."""
    settings = folder.settings
    flags: Flags = {"arch": settings.get("training", {}).get("arch", settings["model"])}
    for name, value in settings["architecture"].items():
        flags[name.replace("_", "-")] = json.dumps(value) if isinstance(value, list) else value
    for follower in ("decoder-input-dim", "decoder-output-dim"):  # their flags do not work
        flags.pop(follower, None)
    return flags | {"lr": 0.001 if flags["arch"].endswith("_small") else 0.0002}
