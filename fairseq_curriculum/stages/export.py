"""`export`: from a checkpoint and its prepared folder to a model folder."""

import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.rehearsal import pairs_of
from fairseq_curriculum.decoding.corrections import CORRECTIONS_FILE, Corrections
from fairseq_curriculum.decoding.engines.engine import logging_left_alone
from fairseq_curriculum.decoding.export import card
from fairseq_curriculum.decoding.export.mode import choose_mode
from fairseq_curriculum.decoding.export.replaced import default_work_dir, keep_replaced
from fairseq_curriculum.decoding.folder import (
    CTRANSLATE2_FOLDER,
    DICTIONARY_FILES,
    GLOSSARY_FILES,
    LANGUAGE_MODEL_FILE,
    MODES,
    ONNX_FOLDER,
    ONNX_VERSION,
    SETTINGS,
    SETTINGS_FILE,
    UNTUNED,
    WEIGHTS_FILE,
    ModelFolder,
    ModelSettings,
    checksums,
    glossaries_in,
)
from fairseq_curriculum.decoding.habits import learn_habits
from fairseq_curriculum.decoding.language_model import LanguageModel
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import Report
from fairseq_curriculum.migrations.models import FILES_BEFORE_CHECKSUMS
from fairseq_curriculum.options import Options, option, switch, whole
from fairseq_curriculum.stages.decode import Sentences
from fairseq_curriculum.stages.tuning import USUAL_LM_WEIGHT, Tuner
from fairseq_curriculum.storage.folders import Destination
from fairseq_curriculum.storage.versioned import DamagedError
from fairseq_curriculum.text.stored import PIPELINE_FILE

logger = logging.getLogger(__name__)

_SCORED_SENTENCES = 500  # for int8
_BLEU_TOLERANCE = 0.3
_FEWEST_FOR_LM = 1000


def _foreign(out: Path) -> list[Path]:
    try:
        written = SETTINGS.read(out / SETTINGS_FILE).get("checksums") or FILES_BEFORE_CHECKSUMS
    except DamagedError:
        if not all((out / name).is_file() for name in (PIPELINE_FILE, *DICTIONARY_FILES)):
            raise  # another program's model.json
        return []  # the list of files is lost, and all of them will be kept
    ours = {SETTINGS_FILE, *GLOSSARY_FILES, *(name.partition("/")[0] for name in written)}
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
        "rewrite does neither (default: rewrite for near copies, or a change of style)",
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
    dev_sentences: int = option(
        1000,
        "the most on which to choose the beam, the weights and int8; 0 chooses nothing",
        read=whole(0),
        metavar="N",
    )
    language_model: bool = option(
        True, "add a language model of the training targets, where that helps (default)"
    )
    or_lookup: bool = option(
        False, "in rewrite mode, answer by a word lookup if that has the better dev BLEU"
    )

    def __post_init__(self) -> None:
        if self.int8 and self.ctranslate2 is False:
            raise UserError("--int8 applies to the CTranslate2 model; leave out --no-ctranslate2")


def export(
    checkpoint: Path,
    prepared: Path,
    out: Path,
    options: ExportOptions,
    *,
    work: Path | None = None,
    lookup: Lookup | None = None,
) -> ModelFolder:
    """Writes the model folder `out`. One that it replaces is kept in `work`, or else OUT.work.

    `lookup` is that of `prepared`, if the caller has learnt it already.
    """
    work = work or default_work_dir(Path(out))
    data, out = PreparedFolder.open(prepared), Path(out).resolve()
    with _DESTINATION.replacing(out) as scratch:
        with logging_left_alone():
            from fairseq_curriculum.decoding.export.checkpoint import Checkpoint
            from fairseq_curriculum.decoding.export.conversion import (
                convert,
                write_ctranslate2,
                write_onnx,
            )
            from fairseq_curriculum.models.family import NoCTranslate2Error

        trained = Checkpoint(Path(checkpoint), data)
        model, family, converted = trained.model, trained.family, scratch / CTRANSLATE2_FOLDER
        settings = trained.write(scratch, options.mode or choose_mode(data).mode)
        settings["habits"] = learn_habits(data)
        if (corrections := _corrections(data, trained.parent)).targets:
            corrections.write(scratch)
        if write_onnx(model, family, scratch / ONNX_FOLDER):
            settings["onnx"] = ONNX_VERSION
        try:
            if options.ctranslate2 is not False:
                convert(model, family, converted, data.pipeline.frame)
                settings["ctranslate2"] = "float32"
        except NoCTranslate2Error as reason:
            if options.ctranslate2 or options.int8:
                raise UserError(f"cannot write a CTranslate2 model: {reason}") from reason
            if "onnx" not in settings:
                logger.info(f"paraphrase will run this model on fairseq ({reason})")
            shutil.rmtree(converted, ignore_errors=True)
        if options.int8:
            write_ctranslate2(model, family, converted, "int8")
            settings["ctranslate2"] = "int8"
        try_int8 = options.int8 is None and family.gains_from_int8 and settings["ctranslate2"]
        has_dev = "valid" in data.splits and data.source("valid").is_file()
        dev = Sentences.of(data, ["valid"] if has_dev else []).shuffled()
        sample = dev[: min(options.dev_sentences, _SCORED_SENTENCES)]
        if sample and try_int8:
            scores = _dev_scores(scratch, settings, sample)
            with TemporaryDirectory(dir=scratch) as aside:
                exact = converted.rename(Path(aside, "float32"))
                write_ctranslate2(model, family, converted, "int8")
                quantised = _dev_scores(scratch, settings | {"ctranslate2": "int8"}, sample)
                if _holds_bleu(scores, quantised):
                    settings["ctranslate2"] = "int8"
                else:
                    shutil.rmtree(converted)
                    exact.rename(converted)
        settings["decoding"], settings["scores"] = UNTUNED.copy(), None
        if options.language_model and (language_model := LanguageModel.of(data)):
            language_model.write(scratch)
            settings["decoding"]["lm_weight"] = _usual_lm_weight(data, settings["mode"])
        if sample:
            tuner = Tuner(_opened(scratch, settings), dev, options.dev_sentences)
            settings["decoding"] = decoding = tuner.search_settings()
            lookup = lookup or Lookup.of(data)
            competes = options.or_lookup and settings["mode"] == "rewrite"
            if lookup and competes and tuner.loses_to(lookup, decoding):
                lookup.write(scratch)
                decoding["lookup"] = True
            report = tuner.report(decoding, lookup, card.METRICS)
            settings["scores"] = card.stored_scores(report, ["valid"])
        decoding = settings["decoding"]
        if not decoding.get("lm_weight"):
            decoding.pop("lm_weight", None)
            (scratch / LANGUAGE_MODEL_FILE).unlink(missing_ok=True)
        family.write_search(scratch, decoding["beam"], decoding["length_penalty"])
        card.write_card(scratch, _opened(scratch, settings))
        for glossary in glossaries_in(out):  # it is the user's, and holds for the new model too
            shutil.copy2(glossary, scratch)
        settings["checksums"] = checksums(scratch)
        SETTINGS.write(scratch / SETTINGS_FILE, settings)
        keep_replaced(out, settings["checksums"][WEIGHTS_FILE], work)
    return ModelFolder.open(out)


def _corrections(data: PreparedFolder, parent: Path | None) -> Corrections:
    """Data that was prepared with the parent's own pairs holds the parent's corrections too."""
    rows = data.manifest["settings"].get("corrections")
    if rows is not None or not (parent and (parent / CORRECTIONS_FILE).is_file()):
        return Corrections.of(rows or [])
    pairs = pairs_of(data, ["train"] if data.source("train").is_file() else [])
    return Corrections.read(parent).uncontradicted_by((tag, s, t) for s, (t,), tag in pairs)


def _usual_lm_weight(data: PreparedFolder, mode: str) -> float:
    """Until dev shows otherwise. A pretrained model knows far more words than its pairs hold."""
    is_known_to_help = mode == "rewrite" and data.pipeline.learnt_from_pairs
    return USUAL_LM_WEIGHT * (is_known_to_help and data.counts("train")["pairs"] >= _FEWEST_FOR_LM)


def _opened(folder: Path, settings: ModelSettings) -> ModelFolder:
    """The unfinished folder, as it would be with these settings."""
    SETTINGS.write(folder / SETTINGS_FILE, settings)
    return ModelFolder.open(folder)


def _dev_scores(folder: Path, settings: ModelSettings, dev: Sentences) -> Report:
    logger.info(f"scoring {len(dev):,} dev sentences in {settings['ctranslate2'] or 'float32'}")
    options = DecodeOptions(mode="rewrite", lookup=False)
    outputs = dev.decode(Paraphraser(_opened(folder, settings), options), options)
    return dev.score({"model": outputs}, ["bleu"])


def _holds_bleu(exact: Report, quantised: Report) -> bool:
    before, after = (report.systems["model"]["bleu"].score for report in (exact, quantised))
    holds = after >= before - _BLEU_TOLERANCE
    logger.info(
        f"dev BLEU is {before:.2f} in float32 and {after:.2f} in int8, so the CTranslate2 model "
        f"is in {'int8' if holds else 'float32'}"
    )
    return holds
