"""Reading a checkpoint, and making sure that it belongs to a prepared folder."""

import logging
import math
from argparse import Namespace
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.models import ARCH_MODEL_NAME_REGISTRY
from omegaconf import OmegaConf

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import DICTIONARY_FILES
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats import fingerprint
from fairseq_curriculum.formats.dictionary import read_entries, read_symbols
from fairseq_curriculum.models.families import FAMILIES, build, plain_settings
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.training.pair_loss import Pair, log_probabilities

logger = logging.getLogger(__name__)


# What the folder records of training: settings that hold no paths.
_TRAINING = {
    "task": "_name difficulty difficulty_order difficulty_ties competence_steps competence_init "
    "competence_power competence_share mixed_precision",
    "criterion": "_name label_smoothing",
    "optimizer": "_name adam_betas weight_decay",
    "lr_scheduler": "_name warmup_updates",
    "optimization": "lr update_freq clip_norm",
    "dataset": "max_tokens batch_size",
    "model": "dropout attention_dropout activation_dropout freeze_embeddings",
    "common": "seed fp16 bf16",
    "distributed_training": "distributed_world_size",
    "checkpoint": "best_checkpoint_metric patience",
}


class Checkpoint:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UserError(f"{path} is not a file; name a checkpoint such as checkpoint_best.pt")
        self.path = path
        try:
            self._state = checkpoint_utils.load_checkpoint_to_cpu(str(path))
            cfg = OmegaConf.to_container(self._state["cfg"], enum_to_str=True)
        except (AssertionError, EOFError, LookupError, OSError, RuntimeError, TypeError) as error:
            raise UserError(
                f"{path} is not a whole fairseq checkpoint ({error!r}); name one that "
                "fairseq-train has finished writing"
            ) from error
        self._cfg = {k: vars(v) if isinstance(v, Namespace) else v or {} for k, v in cfg.items()}
        given = self._cfg["model"]
        self.arch = given.get("arch") or given.get("_name")
        self.name = ARCH_MODEL_NAME_REGISTRY.get(self.arch)
        if self.name not in FAMILIES:
            raise UserError(
                f"{path} holds --arch {self.arch}, but export takes only "
                f"{', '.join(FAMILIES)} and their presets; use fairseq-interactive"
            )
        self.architecture = plain_settings(self.name, given)

    def model(self, prepared: PreparedFolder) -> Any:
        symbols = [read_symbols(prepared.bin / name) for name in DICTIONARY_FILES]
        remedy = "name the prepared folder that it was trained on"
        weights = self._state["model"]
        if stored := self._state["extra_state"].get(fingerprint.KEY):
            fingerprint.require_same(stored, symbols, model=self.path, data=prepared.path)
        else:
            self._compare_with_originals(prepared, symbols)
        if fingerprint.other_sizes(weights, symbols):
            raise fingerprint.mismatch(self.path, prepared.path)
        try:
            model = build(self.name, self.architecture, *symbols)
            model.load_state_dict(weights)
        except (RuntimeError, ValueError) as error:
            raise UserError(
                f"{self.path} does not fit {prepared.path}; {remedy}: {error}"
            ) from error
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise UserError(
                f"{self.path} holds NaN or infinite weights; name an earlier checkpoint"
            )
        return model

    def _compare_with_originals(self, prepared: PreparedFolder, symbols: list[list[str]]) -> None:
        """For a checkpoint without a fingerprint, if its data is still where it was."""
        trained_on = Path(str(self._cfg["task"].get("data")))
        for name, ours in zip(DICTIONARY_FILES, symbols, strict=True):
            original = trained_on / name
            if original.is_absolute() and original.is_file() and read_symbols(original) != ours:
                raise UserError(
                    f"{fingerprint.mismatch(self.path, prepared.path)}. If {trained_on}, where it "
                    "was trained, has since changed, move that away"
                )

    def max_tokens(self, model: Any) -> list[int]:
        """For source and target, without the end-of-sentence token."""
        sides = zip(("source", "target"), model.max_positions(), strict=True)
        task = self._cfg["task"]
        return [int(min(n, task.get(f"max_{side}_positions") or n)) - 1 for side, n in sides]

    def training(self) -> dict[str, Any]:
        extra = self._state["extra_state"]
        score = extra.get("val_loss")
        record = {
            "arch": self.arch,
            "updates": int(self._state["optimizer_history"][-1]["num_updates"]),
            "validation_score": float(score) if score and math.isfinite(score) else None,
        }
        for group, names in _TRAINING.items():
            given = self._cfg.get(group, {})
            record |= {group if n == "_name" else n: given[n] for n in names.split() if n in given}
        return record


def sample_pairs(prepared: PreparedFolder, limits: list[int], count: int = 48) -> list[Pair]:
    """The first training pairs as tokens; none where the folder's text has been deleted."""
    source, target = prepared.source("train"), prepared.references("train")[0]
    if not (source.is_file() and target.is_file()):
        return []
    encode = prepared.pipeline.encode
    lines = zip(LineReader().lines(source), LineReader().lines(target), strict=False)
    return [
        (encode(one).split()[: limits[0]], encode(other).split()[: limits[1]])
        for one, other in islice(lines, count)
    ]


def warn_if_untrained(model: Any, pairs: list[Pair], prepared: PreparedFolder) -> None:
    """An older checkpoint has no fingerprint, but with the wrong dictionary it predicts badly."""
    if not pairs:
        return
    counts = Counter(dict(read_entries(prepared.bin / DICTIONARY_FILES[1])))
    total = counts.total()
    by_frequency = sum(math.log((counts[t] + 1) / total) for _, target in pairs for t in target)
    if sum(sum(row[:-1]) for row in log_probabilities(model, pairs)) < by_frequency:
        logger.warning(
            f"warning: the model predicts the pairs of {prepared.path} no better than word "
            "frequencies do: it is barely trained, or was trained on another prepared folder"
        )
