"""`export`: from a checkpoint and its prepared folder to a model folder."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairseq_curriculum import __version__
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding import folder
from fairseq_curriculum.decoding.engines.engine import INSTALL_CTRANSLATE2, logging_left_alone
from fairseq_curriculum.decoding.folder import CTRANSLATE2_FOLDER, DICTIONARY_FILES, MODES
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.storage.versioned import write_stored
from fairseq_curriculum.text.moses import CODES_FILE, PIPELINE_FILE

logger = logging.getLogger(__name__)

_ENTRIES = {
    folder.SETTINGS_FILE, folder.WEIGHTS_FILE, CTRANSLATE2_FOLDER, *DICTIONARY_FILES, PIPELINE_FILE,
    CODES_FILE, ".DS_Store",
}  # fmt: skip


def export(
    checkpoint: Path | str,
    prepared: Path | str,
    out: Path | str,
    *,
    mode: str | None = None,
    ctranslate2: bool | None = None,
    int8: bool = False,
) -> folder.ModelFolder:
    """Writes the model folder `out`, replacing an earlier one.

    `mode` defaults to rewrite for GYAFC and to paraphrase otherwise. A CTranslate2 model is added
    where that is possible, unless `ctranslate2` is False; True or `int8` insists on one.
    """
    data, out = PreparedFolder.open(prepared), Path(out).resolve()
    mode = mode or ("rewrite" if data.corpus == "gyafc" else "paraphrase")
    if mode not in MODES:
        raise UserError(f"mode is {mode!r}; give {' or '.join(MODES)}")
    if int8 and ctranslate2 is False:
        raise UserError("--int8 applies to the CTranslate2 model; leave out --no-ctranslate2")
    _check_replaceable(out)
    with logging_left_alone():
        from fairseq_curriculum.decoding import weights as architecture
        from fairseq_curriculum.decoding.export import checkpoint as checkpoints

    trained = checkpoints.Checkpoint(Path(checkpoint))
    model = trained.model(data)
    limits = trained.max_tokens(model)
    checkpoints.warn_if_untrained(model, checkpoints.sample_pairs(data, limits), data)
    fast = None if ctranslate2 is False else "int8" if int8 else "float32"
    with _replacing(out) as scratch:
        architecture.save_weights(model, scratch)
        data.pipeline.save(scratch)
        for name in DICTIONARY_FILES:
            shutil.copyfile(data.bin / name, scratch / name)
        if fast and (reason := _convert(trained, model, scratch / CTRANSLATE2_FOLDER, fast)):
            if ctranslate2 or int8:
                raise UserError(f"cannot write a CTranslate2 model: {reason}")
            logger.info(f"no CTranslate2 model, so paraphrase will use fairseq: {reason}")
            shutil.rmtree(scratch / CTRANSLATE2_FOLDER, ignore_errors=True)
            fast = None
        settings = {
            "written_by": __version__,
            "mode": mode,
            "model": trained.name,
            "architecture": trained.architecture,
            "parameters": sum(weight.numel() for weight in model.parameters()),
            "dictionary_sizes": [len(model.encoder.dictionary), len(model.decoder.dictionary)],
            "max_source_tokens": limits[0],
            "max_target_tokens": limits[1],
            "ctranslate2": fast,
            "training": {
                "corpus": data.corpus,
                "pairs": data.manifest["splits"]["train"]["pairs"],
                **trained.training(),
            },
        }
        write_stored(scratch / folder.SETTINGS_FILE, folder.FORMAT, folder.VERSION, settings)
    return folder.ModelFolder.open(out)


def _convert(trained: Any, model: Any, out: Path, weights: str) -> str | None:
    if trained.name != "transformer":
        return f"it takes transformers only, not {trained.arch}"
    if not find_spec("ctranslate2"):
        return f"it is not installed ({INSTALL_CTRANSLATE2})"
    from fairseq_curriculum.decoding.export.conversion import convert

    return convert(model, trained.architecture, out, weights)


@contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    """An earlier model folder is deleted only once the new one stands in its place."""
    earlier = out.with_name(f".replaced-{os.getpid()}-{out.name}")
    with staged(out) as scratch:
        scratch.mkdir()
        yield scratch
        _check_replaceable(out)
        if out.exists():
            out.rename(earlier)
    shutil.rmtree(earlier, ignore_errors=True)


def _check_replaceable(out: Path) -> None:
    remedy = "name a new folder as MODEL_DIR"
    if not out.exists():
        return
    if not out.is_dir() or out == Path.cwd() or out.is_mount():
        raise UserError(f"{out} is a file, the working directory or a mount point; {remedy}")
    names = {path.name for path in out.iterdir()}
    if foreign := sorted(names - _ENTRIES if folder.SETTINGS_FILE in names else names):
        raise UserError(f"{out} holds {foreign[0]}, which export did not write; {remedy}")
    if names:
        try:
            folder.read_settings(out)
        except UserError as error:
            raise UserError(f"{out} is left alone, so {remedy}: {error}") from error
