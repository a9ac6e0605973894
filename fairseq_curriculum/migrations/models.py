"""Checkpoints and model folders that earlier releases, or stock fairseq, wrote."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats import fingerprint
from fairseq_curriculum.formats.dictionary import read_entries, read_symbols
from fairseq_curriculum.storage.lines import LineReader

logger = logging.getLogger(__name__)

TRANSEQ_VERSION = 2
_DICTIONARIES = ("dict.src.txt", "dict.tgt.txt")
# What export wrote before model.json listed its files.
FILES_BEFORE_CHECKSUMS = (
    "model.safetensors", "ctranslate2", *_DICTIONARIES, "pipeline.json", "bpe.codes"
)  # fmt: skip


def transeq_amplifies(version: int) -> bool:
    """Whether the transformer amplifies the embeddings. Weights keep their version for life."""
    if version > TRANSEQ_VERSION:
        raise UserError(
            f"the checkpoint holds version {version} of TRANSEQ, but this release reads up to "
            f"{TRANSEQ_VERSION}; upgrade fairseq-curriculum"
        )
    return version > 1


def compare_dictionaries(path: Path, weights: Any, trained_on: Path, data: PreparedFolder) -> None:
    """For a checkpoint without a fingerprint: their sizes, and the files where it was trained."""
    symbols = [read_symbols(data.bin / name) for name in _DICTIONARIES]
    for name, ours in zip(_DICTIONARIES, symbols, strict=True):
        original = trained_on / name
        if original.is_absolute() and original.is_file() and read_symbols(original) != ours:
            raise UserError(
                f"{fingerprint.mismatch(path, data.path)}. If {trained_on}, where it was trained, "
                "has since changed, move that away"
            )
    if fingerprint.other_sizes(weights, symbols):
        raise fingerprint.mismatch(path, data.path)


def warn_of_poor_predictions(
    log_probabilities: Callable[[Any], list[list[float]]], limits: list[int], data: PreparedFolder
) -> None:
    """A model without a fingerprint betrays a wrong dictionary of the right size in this way."""
    files = data.source("train"), data.references("train")[0]
    if not all(file.is_file() for file in files):
        return
    sources, targets = (
        [data.pipeline.encode(line).split()[:limit] for line in islice(LineReader().lines(f), 48)]
        for f, limit in zip(files, limits, strict=True)
    )
    counts = Counter(dict(read_entries(data.bin / _DICTIONARIES[1])))
    total = counts.total()
    by_frequency = sum(math.log((counts[t] + 1) / total) for target in targets for t in target)
    rows = log_probabilities(list(zip(sources, targets, strict=False)))
    if sum(sum(row[:-1]) for row in rows) < by_frequency:
        logger.warning(
            f"warning: the model predicts the pairs of {data.path} no better than word "
            "frequencies do: it is barely trained, or was trained on another prepared folder"
        )
