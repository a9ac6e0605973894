"""The model folder of a Hugging Face model that has not been trained here."""

import json
import logging
import shutil
from pathlib import Path

from fairseq_curriculum import __version__
from fairseq_curriculum.decoding.export.conversion import convert
from fairseq_curriculum.decoding.folder import (
    CTRANSLATE2_FOLDER,
    DICTIONARY_FILES,
    SETTINGS,
    SETTINGS_FILE,
    ModelSettings,
    checksums,
)
from fairseq_curriculum.decoding.weights import save_weights
from fairseq_curriculum.models.family import NoCTranslate2Error
from fairseq_curriculum.models.pretrained.family import FAMILY
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.text.pretrained.base_model import describe
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED, PretrainedPipeline
from fairseq_curriculum.text.stored import save_pipeline
from fairseq_curriculum.text.symbols import RESERVED

logger = logging.getLogger(__name__)

_MOST_POSITIONS = 512  # T5 states no limit, but saw no more in training


def write_as_it_is(name: str, folder: Path) -> None:
    base, files = describe(name, ())
    pipeline, given = PretrainedPipeline(base=base, files=files), {"base_model": json.dumps(base)}
    symbols = pipeline.symbols
    model = FAMILY.build(PRETRAINED, given, [symbols, symbols], whole=True)
    source, target = (min(n, _MOST_POSITIONS) - 1 for n in model.max_positions())
    save_weights(FAMILY.stored(model), folder)
    save_pipeline(FAMILY.shared(pipeline), folder)
    for file in DICTIONARY_FILES:
        write_text(folder / file, "".join(f"{symbol} 0\n" for symbol in symbols[len(RESERVED) :]))
    settings = ModelSettings(
        written_by=__version__,
        mode="paraphrase",
        model=PRETRAINED,
        architecture=FAMILY.architecture(given),
        parameters=sum(weight.numel() for weight in model.parameters()),
        dictionary_sizes=[len(symbols)] * 2,
        max_source_tokens=source,
        max_target_tokens=target,
        ctranslate2="float32",
    )
    try:
        convert(model, FAMILY, folder / CTRANSLATE2_FOLDER, pipeline.frame)
    except NoCTranslate2Error as reason:
        logger.info(f"{name} will run on fairseq, and not on CTranslate2 ({reason})")
        shutil.rmtree(folder / CTRANSLATE2_FOLDER, ignore_errors=True)
        settings["ctranslate2"] = None
    SETTINGS.write(folder / SETTINGS_FILE, settings | {"checksums": checksums(folder)})
