"""A checkpoint that belongs to a prepared folder, and the files of its model folder."""

import math
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.models import ARCH_MODEL_NAME_REGISTRY

from fairseq_curriculum import __version__
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import (
    DICTIONARY_FILES,
    SETTINGS_FILE,
    ModelFolder,
    ModelSettings,
    architecture_checksum,
)
from fairseq_curriculum.decoding.paragraphs import usual_source
from fairseq_curriculum.decoding.weights import save_weights
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats import fingerprint
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.migrations.models import compare_dictionaries, warn_of_poor_predictions
from fairseq_curriculum.models.catalogue import FAMILIES
from fairseq_curriculum.models.family import arch_of, family_of, settings_of
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.stored import save_pipeline
from fairseq_curriculum.training.checkpoints import opening
from fairseq_curriculum.training.pair_loss import log_probabilities

# What the folder records of training: settings that hold no paths.
_TRAINING = {
    "task": "_name difficulty difficulty_order difficulty_ties competence_steps competence_init "
    "competence_power competence_share competence_max pacing mixed_precision",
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
    def __init__(self, path: Path, data: PreparedFolder) -> None:
        with opening(path):
            self._state = checkpoint_utils.load_checkpoint_to_cpu(str(path))
            self._cfg = {k: settings_of(v) for k, v in settings_of(self._state["cfg"]).items()}
            given, task = self._cfg["model"], self._cfg["task"]
        self._data, self._arch = data, arch_of(given)
        if not (family := family_of(self._arch)):
            raise UserError(
                f"{path} holds --arch {self._arch}, but export takes only {', '.join(FAMILIES)} "
                "and their presets; use fairseq-interactive"
            )
        self.family, weights = family, self._state["model"]
        symbols = [read_symbols(data.bin / name) for name in DICTIONARY_FILES]
        if stored := self._state["extra_state"].get(fingerprint.KEY):
            fingerprint.require_same(stored, symbols, model=path, data=data.path)
        else:
            compare_dictionaries(path, weights, Path(str(task.get("data"))), data)
        self._name = ARCH_MODEL_NAME_REGISTRY[self._arch]
        try:
            self.model = family.build(self._name, given, symbols)
            self.model.load_state_dict(weights)
        except (RuntimeError, ValueError) as error:
            raise UserError(
                f"{path} does not fit {data.path}; name the prepared folder that it was trained "
                f"on: {error}"
            ) from error
        if not all(weight.isfinite().all() for weight in self.model.parameters()):
            raise UserError(f"{path} holds NaN or infinite weights; name an earlier checkpoint")
        sides = zip(("source", "target"), self.model.max_positions(), strict=True)
        # In tokens, without the end of the sentence.
        self._limits = [int(min(n, task.get(f"max_{s}_positions") or n)) - 1 for s, n in sides]
        if not stored:
            warn_of_poor_predictions(partial(log_probabilities, self.model), self._limits, data)

    def write(self, folder: Path, mode: str) -> ModelSettings:
        """Writes what the fairseq engine needs, except model.json, whose content it returns."""
        model, data, pipeline = self.model, self._data, self._data.pipeline
        save_weights(self.family.stored(model), folder)
        never = pipeline.never_generated(model.decoder.dictionary.symbols)
        self.family.write_own_files(model, folder, never, self._limits[1])
        save_pipeline(self.family.shared(pipeline), folder)
        for name in DICTIONARY_FILES:
            shutil.copyfile(data.bin / name, folder / name)
        settings = ModelSettings(
            written_by=__version__,
            mode=mode,
            model=self._name,
            architecture=self.family.architecture(self._cfg["model"]),
            parameters=sum(weight.numel() for weight in model.parameters()),
            dictionary_sizes=[len(model.encoder.dictionary), len(model.decoder.dictionary)],
            max_source_tokens=self._limits[0],
            max_target_tokens=self._limits[1],
            ctranslate2=None,
            training=self._training(),
        )
        settings["architecture_checksum"] = architecture_checksum(settings)
        if data.source("train").is_file():
            sources = LineReader().lines(data.source("train"))
            settings["usual_source"] = usual_source(sources, pipeline.language)
        return settings

    @property
    def parent(self) -> Path | None:
        """The model folder or the checkpoint from which its training went on."""
        went_on = self._cfg.get("checkpoint", {}).get("finetune_from_model")
        return Path(went_on) if went_on else None

    def _distinct_pairs(self) -> int:
        """`train --from` repeats its corrections."""
        data = self._data
        files = [data.source("train"), *data.references("train"), data.style("train")]
        if not data.source("train").is_file():
            return data.counts("train")["pairs"]
        rows = zip(*(LineReader().lines(file) for file in files if file), strict=False)
        return len(set(map(hash, rows)))

    def _training(self) -> dict[str, Any]:
        score = self._state["extra_state"].get("val_loss")
        record = {
            "corpus": self._data.corpus,
            "pairs": self._distinct_pairs(),
            "arch": self._arch,
            "updates": int(self._state["optimizer_history"][-1]["num_updates"]),
            "validation_score": float(score) if score and math.isfinite(score) else None,
        }
        if (went_on := self.parent) and (went_on / SETTINGS_FILE).is_file():
            record["parent"] = ModelFolder.open(went_on).fingerprint
        if self._data.manifest["settings"].get("stable_split") and not went_on:
            record["stable_split"] = True
        for group, names in _TRAINING.items():
            given = self._cfg.get(group, {})
            record |= {group if n == "_name" else n: given[n] for n in names.split() if n in given}
        if str(record.get("pacing")).endswith(".npy"):  # a path
            record["pacing"] = "the user's own"
        return record
