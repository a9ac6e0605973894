"""`export`: from a checkpoint and its prepared folder to a model folder."""

import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum import __version__
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.engines.engine import logging_left_alone
from fairseq_curriculum.decoding.export.mode import choose_mode
from fairseq_curriculum.decoding.folder import (
    CTRANSLATE2_FOLDER,
    DICTIONARY_FILES,
    MODES,
    SETTINGS,
    SETTINGS_FILE,
    WEIGHTS_FILE,
    ModelFolder,
    ModelSettings,
    checksums,
)
from fairseq_curriculum.decoding.paragraphs import usual_source
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.options import Options, option, switch
from fairseq_curriculum.storage.folders import Destination
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.moses import CODES_FILE
from fairseq_curriculum.text.stored import PIPELINE_FILE, save_pipeline

logger = logging.getLogger(__name__)

_BEFORE_CHECKSUMS = (WEIGHTS_FILE, CTRANSLATE2_FOLDER, *DICTIONARY_FILES, PIPELINE_FILE, CODES_FILE)


def _foreign(out: Path) -> list[Path]:
    written = SETTINGS.read(out / SETTINGS_FILE).get("checksums") or _BEFORE_CHECKSUMS
    ours = {SETTINGS_FILE, *(name.partition("/")[0] for name in written)}
    return [path for path in out.iterdir() if path.name not in ours]


_DESTINATION = Destination(writer="export", marker=SETTINGS_FILE, foreign=_foreign)


def check_destination(out: Path) -> None:
    """Raises what `export` would raise about `out`, for a caller that has yet to train."""

    class Untouched(Exception):
        pass

    with suppress(Untouched), _DESTINATION.replacing(out):
        raise Untouched


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    mode: str | None = option(
        None,
        "the folder's default: paraphrase refuses copies and ranks flagged candidates last; "
        "rewrite does neither (default: rewrite where the training targets are often near copies)",
        choices=MODES,
    )
    ctranslate2: bool | None = option(
        None, "add a faster CTranslate2 model (default: where that is possible)", read=switch
    )
    int8: bool = option(False, "give the CTranslate2 model 8-bit weights")


def export(checkpoint: Path, prepared: Path, out: Path, options: ExportOptions) -> ModelFolder:
    """Writes the model folder `out`, replacing an earlier one."""
    data, out = PreparedFolder.open(prepared), Path(out).resolve()
    ctranslate2, int8 = options.ctranslate2, options.int8
    mode = options.mode or choose_mode(data).mode
    if int8 and ctranslate2 is False:
        raise UserError("--int8 applies to the CTranslate2 model; leave out --no-ctranslate2")
    with _DESTINATION.replacing(out) as scratch:
        with logging_left_alone():
            from fairseq_curriculum.decoding.export import checkpoint as checkpoints
            from fairseq_curriculum.decoding.export.card import write_card
            from fairseq_curriculum.decoding.export.conversion import convert
            from fairseq_curriculum.decoding.weights import save_weights
            from fairseq_curriculum.models.families import FAMILIES, NoCTranslate2Error

        trained = checkpoints.Checkpoint(Path(checkpoint))
        model = trained.model(data)
        limits = trained.max_tokens(model)
        checkpoints.warn_if_untrained(model, checkpoints.sample_pairs(data, limits), data)
        family, pipeline = FAMILIES[trained.name], data.pipeline
        save_weights(family.stored(model), scratch)
        never = pipeline.never_generated(model.decoder.dictionary.symbols)
        is_standard = family.write_own_files(model, scratch, never=never, longest=limits[1])
        save_pipeline(pipeline, scratch)
        for name in DICTIONARY_FILES:
            shutil.copyfile(data.bin / name, scratch / name)
        fast = None if ctranslate2 is False else "int8" if int8 else "float32"
        try:
            if fast:
                place = scratch / CTRANSLATE2_FOLDER
                convert(model, family, trained.architecture, place, fast, pipeline.frame)
        except NoCTranslate2Error as reason:
            if ctranslate2 or int8:
                raise UserError(f"cannot write a CTranslate2 model: {reason}") from reason
            logger.info(f"paraphrase will run this model on fairseq ({reason})")
            shutil.rmtree(scratch / CTRANSLATE2_FOLDER, ignore_errors=True)
            fast = None
        settings = ModelSettings(
            written_by=__version__,
            mode=mode,
            model=trained.name,
            architecture=trained.architecture,
            parameters=sum(weight.numel() for weight in model.parameters()),
            dictionary_sizes=[len(model.encoder.dictionary), len(model.decoder.dictionary)],
            max_source_tokens=limits[0],
            max_target_tokens=limits[1],
            ctranslate2=fast,
            training={
                "corpus": data.corpus,
                "pairs": data.counts("train")["pairs"],
                **trained.training(),
            },
        )
        if data.source("train").is_file():
            sources = LineReader().lines(data.source("train"))
            settings["usual_source"] = usual_source(sources, pipeline.language)
        if is_standard:  # its card holds scores, for which the folder must already work
            SETTINGS.write(scratch / SETTINGS_FILE, settings)
            write_card(ModelFolder.open(scratch), data)
        SETTINGS.write(scratch / SETTINGS_FILE, settings | {"checksums": checksums(scratch)})
    return ModelFolder.open(out)
