"""The default model and how it is trained: fairseq-train's flags for a prepared folder."""

import json
import logging
import math
from itertools import islice
from pathlib import Path
from typing import Any

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.preparation import positions
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.export.mode import choose_mode
from fairseq_curriculum.decoding.folder import DICTIONARY_FILES, ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.stages import budget
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.storage.paths import expanded
from fairseq_curriculum.text.edits import only_respell
from fairseq_curriculum.text.pretrained.base_model import has_changed, is_in
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline

logger = logging.getLogger(__name__)

FROM_SCRATCH: Flags = {
    "difficulty": "none",
    "arch": "rewriter",
    "criterion": "fused_cross_entropy",
    "label-smoothing": 0.1,
    "optimizer": "fused_adam",
    "adam-betas": "(0.9, 0.98)",
    "weight-decay": 0.05,
    "clip-norm": 1.0,
    "mixed-precision": "auto",
    "lr": 0.005,
    "lr-scheduler": "polynomial_decay",  # linear, to 0
    "total-num-update": "100%",
    "validate-interval": 1000000,  # not at the ends of epochs, which are short on small corpora
    "save-interval": 1000000,
    "max-tokens-valid": 8192,
    "skip-invalid-size-inputs-valid-test": True,
    "log-interval": 10,
    "num-workers": 0,
}
_FINE_TUNING: Flags = {
    "arch": "pretrained",
    "freeze-embeddings": True,
    **dict.fromkeys(["label-smoothing", "adam-betas", "weight-decay"], False),
    "max-tokens-valid": 2048,
    "log-interval": 1,
}
# The dev loss picks the checkpoint, except for a transformer or TRANSEQ whose targets are often
# near copies. Elsewhere BLEU would pick an early one that only copies, and decoding with a
# pretrained model ten times can take longer than its training. The rewriter's BLEU follows its
# loss, which is quicker to compute and steadier on a small dev set.
BY_BLEU: Flags = {
    "eval-bleu": True,
    "eval-bleu-args": {"beam": 1, "max_len_a": 1.5, "max_len_b": 10},
    "eval-bleu-remove-bpe": True,  # the folder's own pipeline joins its pieces
    "best-checkpoint-metric": "bleu",
    "maximize-best-checkpoint-metric": True,
}
_OPEN_ENDED = 1_000_000  # updates, until the task has timed a few
_WITHOUT_DEV: Flags = {"disable-validation": True, "valid-subset": "train"}  # fairseq opens one

_SMOOTHING_TO_RESPELL = 0.02  # such a target leaves little doubt
_MANY_TOKENS, _FEW_TOKENS = 800_000, 50_000
_NOISE = {"dropout": (0.05, 0.3), "token-dropout": (0, 0.1), "swap-words": (0.05, 0.35)}
"""For the rewriter: each rate with many tokens, and with few."""

_WARMING_UP = ["polynomial_decay", "inverse_sqrt", "cosine", "fixed", "reduce_lr_on_plateau"]
# Flags that fairseq knows only beside certain values of another flag.
_BELONGING = {
    "total-num-update": ("lr-scheduler", ["polynomial_decay"]),
    "warmup-updates": ("lr-scheduler", _WARMING_UP),
    "adam-betas": ("optimizer", ["adam", "fused_adam"]),
    "label-smoothing": ("criterion", ["fused_cross_entropy", "label_smoothed_cross_entropy"]),
}


def default_flags(
    data: PreparedFolder,
    given: Flags,
    fine_tuning: budget.BudgetRule = budget.PRETRAINED,
    *,
    ranks: int = 1,
) -> Flags:
    """What `given` is to be laid over. Raises `UserError` if `data` does not suit it."""
    limits, flags, rule = positions(data.pipeline), dict(FROM_SCRATCH), budget.REWRITER
    symbols = [read_symbols(data.bin / name) for name in DICTIONARY_FILES]
    start = given.get("finetune-from-model")
    earlier = ModelFolder.open(start) if start and Path(start).is_dir() else None
    if earlier and symbols != [earlier.source_symbols, earlier.target_symbols]:
        raise UserError(
            f"{data.path} has other dictionaries than {start}; give the file of pairs as INPUT, or "
            f"prepare it with --like {start}"
        )
    if name := given.get("pretrained-model"):
        require_prepared_for(data, name)
    if isinstance(pipeline := data.pipeline, PretrainedPipeline):
        if not (name or start):
            require_prepared_for(data, pipeline.base["name"])
        rule = fine_tuning
        flags |= _FINE_TUNING | {"lr": pretrained_rate(pipeline.base["config"])}
        flags["pretrained-model"] = not start and pipeline.base["name"]
    elif earlier:
        settings, rule = earlier.settings, budget.GOING_ON
        own = {"src": settings["max_source_tokens"] + 1, "tgt": settings["max_target_tokens"] + 1}
        limits = {side: min(limit, own[side]) for side, limit in limits.items()}
        flags |= _shape(earlier)
    elif given.get("arch", "rewriter") != "rewriter":
        rule = budget.FROM_SCRATCH
    elif symbols[0] != symbols[1]:
        raise UserError(
            f"{data.path} has a dictionary for each side, and the rewriter copies within one; "
            "prepare it without --separate-dictionaries, or give --train-flags='--arch transeq'"
        )
    train, dev = (budget.Size.of(data, split, limits) for split in ("train", "valid"))
    if (arch := (flags | given)["arch"]) == "rewriter":
        flags |= {f: rate for f, rate in _noise(train.tokens).items() if f not in flags}  # --from
        if _only_respells(data):
            flags["label-smoothing"] = _SMOOTHING_TO_RESPELL
    if given.get("time-limit"):
        flags["total-num-update"] = _OPEN_ENDED
    if given.get("disable-validation") or not dev.pairs:
        flags, dev = flags | _WITHOUT_DEV, budget.Size()
    elif arch not in ("rewriter", "pretrained") and choose_mode(data).by_near_copies:
        flags |= BY_BLEU
    if ranks > 1:
        flags["ddp-backend"] = "legacy_ddp"  # under which the criterion keeps its quick paths
    return fitted(flags | budget.budget(rule, train, dev, given, ranks), given)


def _only_respells(data: PreparedFolder) -> bool:
    files = data.source("train"), data.references("train")[0]
    if not all(path.is_file() for path in files):
        return False
    pairs = zip(*map(LineReader().lines, files), strict=True)
    return only_respell(list(islice(pairs, 0, None, 1 + data.counts("train")["pairs"] // 10_000)))


def _noise(tokens: int) -> Flags:
    """The fewer the training tokens, the sooner a model would learn them by heart."""
    scarcity = min(1, max(0, math.log(_MANY_TOKENS / tokens, _MANY_TOKENS / _FEW_TOKENS)))
    return {
        flag: round(least + scarcity * (most - least), 2) for flag, (least, most) in _NOISE.items()
    }


def fitted(defaults: Flags, given: Flags) -> Flags:
    """`defaults`, less what would not go with `given`."""
    flags = defaults | given
    unknown = (flag for flag, (other, values) in _BELONGING.items() if flags[other] not in values)
    changes: Flags = dict.fromkeys(unknown, False)
    if metric := given.get("best-checkpoint-metric"):
        changes["maximize-best-checkpoint-metric"] = metric in ("bleu", "accuracy")
    return defaults | changes


def pretrained_rate(config: dict[str, Any]) -> float:
    """T5's weights are far larger than other models'. Wider models get a lower rate."""
    rate, width = (0.001, 512) if "t5" in config["model_type"] else (0.0001, 768)
    return rate if config.get("d_model", width) <= width else round(0.3 * rate, 6)


def require_prepared_for(folder: PreparedFolder, name: str) -> None:
    """Training would refuse another model too, but only once each run has started."""
    pipeline = folder.pipeline
    remedy = f"give the corpus itself as INPUT, or prepare it with --pretrained-model {name}"
    if not isinstance(pipeline, PretrainedPipeline):
        raise UserError(f"{folder.path} was not prepared for a pretrained model; {remedy}")
    base, place = pipeline.base, expanded(name)
    named = base["name"] in (name, str(place.resolve()))
    if named and has_changed(base, place):
        raise UserError(f"{name} has changed since {folder.path} was prepared for it; {remedy}")
    if not (named or is_in(base, str(place))):
        raise UserError(
            f"{folder.path} was prepared for {base['name']}, and not for {name}; {remedy}"
        )


def _shape(folder: ModelFolder) -> Flags:
    """The flags that rebuild the folder's model, and a rate that does not wash its weights out."""
    settings = folder.settings
    flags: Flags = {"arch": settings.get("training", {}).get("arch", settings["model"])}
    for name, value in settings["architecture"].items():
        flags[name.replace("_", "-")] = json.dumps(value) if isinstance(value, list) else value
    for follower in ("decoder-input-dim", "decoder-output-dim"):  # their flags do not work
        flags.pop(follower, None)
    return flags | {"lr": 0.001 if is_small(flags["arch"]) else 0.0002}


def is_small(arch: str) -> bool:
    return arch == "rewriter" or arch.endswith("_small")
