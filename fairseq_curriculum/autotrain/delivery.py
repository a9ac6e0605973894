"""From the run's checkpoint to the model folder, keeping any model that was there."""

import logging
import shlex
import shutil
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import SETTINGS_FILE, WEIGHTS_FILE, ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.run.steps import Train
from fairseq_curriculum.stages.export import ExportOptions, export
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline

logger = logging.getLogger(__name__)

REPLACED = "replaced"


def delivered(run: Train, model_dir: Path) -> ModelFolder | None:
    """The model folder, if it holds what an earlier call exported from this run."""
    try:
        folder = ModelFolder.open(model_dir)
        return folder if _stamp(run, folder).is_file() and folder.verify() else None
    except UserError:
        return None


def deliver(
    run: Train, data: PreparedFolder, model_dir: Path, mode: str, work: Path
) -> ModelFolder:
    if (model_dir / SETTINGS_FILE).is_file() and not delivered(run, model_dir):
        logger.warning(f"the earlier model in {model_dir} is kept in {_keep(model_dir, work)}")
    int8 = isinstance(data.pipeline, PretrainedPipeline) and bool(find_spec("ctranslate2"))
    try:
        folder = _export(run.checkpoint, data.path, model_dir, mode, int8)
    except UserError as error:
        from fairseq_curriculum.models.families import NoCTranslate2Error  # export brought torch

        if not (int8 and isinstance(error.__cause__, NoCTranslate2Error)):
            raise
        folder = _export(run.checkpoint, data.path, model_dir, mode, int8=False)
    _stamp(run, folder).touch()
    return folder


def _export(checkpoint: Path, data: Path, model_dir: Path, mode: str, int8: bool) -> ModelFolder:
    words = [*map(str, (checkpoint, data, model_dir)), "--mode", mode, *["--int8"] * int8]
    logger.info(f"\n$ fairseq-curriculum export {shlex.join(words)}")
    return export(checkpoint, data, model_dir, ExportOptions(mode=mode, int8=int8))


def _stamp(run: Train, folder: ModelFolder) -> Path:
    """An empty file that names the weights which were exported from the run."""
    return run.folder / f"exported-{folder.settings.get('checksums', {}).get(WEIGHTS_FILE)}"


def _keep(model_dir: Path, work: Path) -> Path:
    """A copy, so that the folder holds a whole model at every moment."""
    place = next(p for n in count(1) if not (p := work / REPLACED / str(n)).exists())
    with staged(place) as scratch:
        shutil.copytree(
            model_dir, scratch, ignore=shutil.ignore_patterns(".partial-*", "lost+found")
        )
    return place
