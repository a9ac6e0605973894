"""`export`: from a checkpoint and its prepared folder to a model folder."""

import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.engines.engine import logging_left_alone
from fairseq_curriculum.decoding.export.mode import choose_mode
from fairseq_curriculum.decoding.export.replaced import default_work_dir, keep_replaced
from fairseq_curriculum.decoding.folder import (
    CARD_FILE,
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
from fairseq_curriculum.decoding.habits import learn_habits
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import Report, score
from fairseq_curriculum.migrations.models import FILES_BEFORE_CHECKSUMS
from fairseq_curriculum.options import Options, option, switch
from fairseq_curriculum.stages.decode import decode
from fairseq_curriculum.storage.folders import Destination
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.storage.versioned import DamagedError
from fairseq_curriculum.text.scripts import unspaced_tokeniser
from fairseq_curriculum.text.stored import PIPELINE_FILE

logger = logging.getLogger(__name__)

_DEV_SENTENCES = 500
_BLEU_TOLERANCE = 0.3


def _foreign(out: Path) -> list[Path]:
    try:
        written = SETTINGS.read(out / SETTINGS_FILE).get("checksums") or FILES_BEFORE_CHECKSUMS
    except DamagedError:
        if not all((out / name).is_file() for name in (PIPELINE_FILE, *DICTIONARY_FILES)):
            raise  # another program's model.json
        return []  # the list of files is lost, and all of them will be kept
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
        "the folder's default: paraphrase refuses copies, and lost numbers or negations; "
        "rewrite does neither (default: rewrite where the training targets are often near copies)",
        choices=MODES,
    )
    ctranslate2: bool | None = option(
        None, "add a faster CTranslate2 model (default: where that is possible)", read=switch
    )
    int8: bool | None = option(
        None,
        "give the CTranslate2 model 8-bit weights (default: for a pretrained model, if that costs "
        f"at most {_BLEU_TOLERANCE} dev BLEU)",
        read=switch,
    )

    def __post_init__(self) -> None:
        if self.int8 and self.ctranslate2 is False:
            raise UserError("--int8 applies to the CTranslate2 model; leave out --no-ctranslate2")


def export(
    checkpoint: Path, prepared: Path, out: Path, options: ExportOptions, *, work: Path | None = None
) -> ModelFolder:
    """Writes the model folder `out`. One that it replaces is kept in `work`, or else OUT.work."""
    work = work or default_work_dir(Path(out))
    data, out = PreparedFolder.open(prepared), Path(out).resolve()
    with _DESTINATION.replacing(out) as scratch:
        with logging_left_alone():
            from fairseq_curriculum.decoding.export.checkpoint import Checkpoint
            from fairseq_curriculum.decoding.export.conversion import convert, write_ctranslate2
            from fairseq_curriculum.models.family import NoCTranslate2Error

        trained = Checkpoint(Path(checkpoint), data)
        model, family, converted = trained.model, trained.family, scratch / CTRANSLATE2_FOLDER
        settings = trained.write(scratch, options.mode or choose_mode(data).mode)
        settings["habits"] = learn_habits(data)
        try:
            if options.ctranslate2 is not False:
                convert(model, family, converted, data.pipeline.frame)
                settings["ctranslate2"] = "float32"
        except NoCTranslate2Error as reason:
            if options.ctranslate2 or options.int8:
                raise UserError(f"cannot write a CTranslate2 model: {reason}") from reason
            logger.info(f"paraphrase will run this model on fairseq ({reason})")
            shutil.rmtree(converted, ignore_errors=True)
        if options.int8:
            write_ctranslate2(model, family, converted, "int8")
            settings["ctranslate2"] = "int8"
        try_int8 = options.int8 is None and family.gains_from_int8 and settings["ctranslate2"]
        dev = _dev_scores(scratch, settings, data) if try_int8 or family.card else None
        if try_int8 and dev:
            with TemporaryDirectory(dir=scratch) as aside:
                exact = converted.rename(Path(aside, "float32"))
                write_ctranslate2(model, family, converted, "int8")
                quantised = _dev_scores(scratch, settings | {"ctranslate2": "int8"}, data)
                if quantised and _holds_bleu(dev, quantised):
                    dev, settings["ctranslate2"] = quantised, "int8"
                else:
                    shutil.rmtree(converted)
                    exact.rename(converted)
        if family.card:
            write_text(scratch / CARD_FILE, family.card(settings, data, dev))
        settings["checksums"] = checksums(scratch)
        SETTINGS.write(scratch / SETTINGS_FILE, settings)
        keep_replaced(out, settings["checksums"][WEIGHTS_FILE], work)
    return ModelFolder.open(out)


def _dev_scores(folder: Path, settings: ModelSettings, data: PreparedFolder) -> Report | None:
    """Of the unfinished folder, on the first dev sentences, if there are any."""
    if "valid" not in data.splits or not data.source("valid").is_file():
        return None
    files = data.source("valid"), *data.references("valid")
    sources, *references = (list(islice(LineReader().lines(f), _DEV_SENTENCES)) for f in files)
    logger.info(f"scoring {len(sources):,} dev sentences in {settings['ctranslate2'] or 'float32'}")
    SETTINGS.write(folder / SETTINGS_FILE, settings)
    return score(
        {"model": decode(folder, data, "valid", DecodeOptions(mode="rewrite"), limit=len(sources))},
        source=sources,
        references=[lines for lines in references if any(lines)],
        metrics=["bleu", "self-bleu", "copy-rate"],
        lowercase=data.pipeline.lowercase,
        tokenize=unspaced_tokeniser(data.pipeline.language),
    )


def _holds_bleu(exact: Report, quantised: Report) -> bool:
    before, after = (report.systems["model"]["bleu"].score for report in (exact, quantised))
    holds = after >= before - _BLEU_TOLERANCE
    logger.info(
        f"dev BLEU is {before:.2f} in float32 and {after:.2f} in int8, so the CTranslate2 model "
        f"is in {'int8' if holds else 'float32'}"
    )
    return holds
