"""From the run's checkpoint to MODEL_DIR."""

import logging
from contextlib import suppress
from pathlib import Path

from fairseq_curriculum.autotrain.options import AutotrainOptions
from fairseq_curriculum.commands import Command, words
from fairseq_curriculum.decoding.folder import WEIGHTS_FILE, ModelFolder
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages.export import ExportOptions, export
from fairseq_curriculum.stages.training_run import TrainingRun

logger = logging.getLogger(__name__)


def exported(run: TrainingRun, model_dir: Path) -> ModelFolder | None:
    """The model folder, if it holds what an earlier call exported from this run."""
    with suppress(UserError):
        folder = ModelFolder.open(model_dir)
        return folder if (run.folder / stamp_name(folder)).is_file() and folder.verify() else None
    return None


def export_run(
    run: TrainingRun,
    model_dir: Path,
    work: Path,
    asked: AutotrainOptions,
    *,
    lookup: Lookup | None,
    dev_sentences: int | None,
) -> ModelFolder:
    """A folder that already holds this run's model stays as it is, unless its mode must change."""
    mode = asked.mode
    if (folder := exported(run, model_dir)) and mode in (None, folder.settings["mode"]):
        return folder
    if asked.from_model and not mode:
        mode = ModelFolder.open(asked.from_model).settings["mode"]
    options = ExportOptions.of({"mode": mode, "dev_sentences": dev_sentences, "or_lookup": True})
    places = run.checkpoint, run.prepared, model_dir
    logger.info(f"\n$ {Command('export', [*places, *words(options.flags())])}")
    folder = export(*places, options, work=work, lookup=lookup)
    (run.folder / stamp_name(folder)).touch()
    return folder


def stamp_name(folder: ModelFolder) -> str:
    """Of the empty file that shows, in a run's folder, which weights were exported from it."""
    return f"exported-{folder.settings.get('checksums', {}).get(WEIGHTS_FILE)}"
