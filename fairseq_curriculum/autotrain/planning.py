"""The recipe of the one run: recipe.toml, then what the data asks for, then the user's flags."""

import logging
from dataclasses import replace
from pathlib import Path

from fairseq_curriculum.autotrain.budget import Size, budget
from fairseq_curriculum.autotrain.request import Request
from fairseq_curriculum.autotrain.start import Start
from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.loading import Recipe, load_recipe
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED

logger = logging.getLogger(__name__)

_RECIPE = str(Path(__file__).with_name("recipe.toml"))
_HIGH_IS_GOOD = ("bleu", "accuracy")
_WARMING_UP = ["polynomial_decay", "inverse_sqrt", "cosine", "fixed", "reduce_lr_on_plateau"]
# Flags that fairseq knows only beside certain values of another flag.
_BELONGING = {
    "total-num-update": ("lr-scheduler", ["polynomial_decay"]),
    "warmup-updates": ("lr-scheduler", _WARMING_UP),
    "adam-betas": ("optimizer", ["adam", "fused_adam"]),
    "label-smoothing": ("criterion", ["fused_cross_entropy", "label_smoothed_cross_entropy"]),
}


def preparing(prepare: Flags) -> Recipe:
    """Enough to prepare the pairs by. The training depends on what comes of that."""
    return replace(load_recipe(_RECIPE, flags={"prepare": prepare}), decodings={})


def training(
    request: Request, prepare: Flags, data: PreparedFolder, start: Start, *, rewrites: bool
) -> Recipe:
    given = dict(request.train_flags)
    seed = int(given.pop("seed", request.options.get("seed", 1)))
    train, dev = (_size(data, split, start) for split in ("train", "valid"))
    if given.get("disable-validation"):
        dev = Size(pairs=0, tokens=0, longest=0)
    options = [PRETRAINED] * start.is_pretrained
    if not dev.pairs:
        options.append("no-dev")
    elif rewrites and not start.is_pretrained:
        options.append("by-bleu")
    recipe = load_recipe(
        _RECIPE,
        options=options,
        values={"seeds": [seed], "train": start.flags | budget(start.appetite, train, dev, given)},
        flags={"prepare": prepare},
    )
    # Not through `load_recipe`, which allows a study's first arm no curriculum.
    flags = recipe.baseline.train | _ramp(given) | given
    for flag, (other, values) in _BELONGING.items():
        if flags[other] not in values and flag not in given:
            flags[flag] = False
    if "best-checkpoint-metric" in given and "maximize-best-checkpoint-metric" not in given:
        flags["maximize-best-checkpoint-metric"] = given["best-checkpoint-metric"] in _HIGH_IS_GOOD
    arm = replace(recipe.baseline, train=flags)
    settings = recipe.settings | {"train": flags}
    return Recipe(settings, [arm], arm, decodings={})


def _ramp(given: Flags) -> Flags:
    """A study takes T from its baseline. One run has none to take it from."""
    if given.get("difficulty", "none") == "none" or "competence-share" in given:
        return {}
    return {"competence-steps": "50%"}


def _size(data: PreparedFolder, split: str, start: Start) -> Size:
    size, limit = Size.of(data, split, start.limits), min(start.limits.values())
    if size.too_long and not size.pairs:
        raise UserError(
            f"every pair in {split} is longer than the model's {limit:,} tokens; split the texts "
            "into sentences, or give --max-source-words, --max-target-words and --overlong cut"
        )
    if size.too_long:
        logger.warning(
            f"warning: {size.too_long:,} of {size.pairs + size.too_long:,} pairs in {split} are "
            f"longer than the model's {limit:,} tokens, and are left out"
        )
    return size
