"""Writing a model for a quick engine: for ONNX Runtime, or for CTranslate2 where that can."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairseq_curriculum.decoding.engines.engine import INSTALL_CTRANSLATE2
from fairseq_curriculum.decoding.folder import ONNX_FILES
from fairseq_curriculum.models.family import Family, NoCTranslate2Error
from fairseq_curriculum.text.pipeline import Frame
from fairseq_curriculum.training.pair_loss import log_probabilities

_TOLERANCE = 0.005  # in one token's log-probability
_MOST_FOR_ONNX = 80_000_000  # weights; a file holds 2 GB, and a table may be in it six times


def write_onnx(model: Any, family: Family, out: Path) -> bool:
    """False if the family has no such form, or the model is too large for a file of it."""
    if not family.onnx_graphs or sum(w.numel() for w in model.parameters()) > _MOST_FOR_ONNX:
        return False
    out.mkdir()
    for name, graph in zip(ONNX_FILES, family.onnx_graphs(model), strict=True):
        (out / name).write_bytes(graph)
    return True


def write_ctranslate2(model: Any, family: Family, out: Path, weights: str) -> None:
    """`weights` is float32 or int8. The latter spoils `model`, whose weights it scales in place."""
    if not find_spec("ctranslate2"):
        raise NoCTranslate2Error(f"it is not installed ({INSTALL_CTRANSLATE2})")
    spec = family.ctranslate2_spec(model)
    try:
        spec.validate()
    except ValueError as error:
        raise NoCTranslate2Error("it refuses the converted model") from error
    spec.optimize(quantization=weights)
    out.mkdir(exist_ok=True)
    spec.save(str(out))


def convert(model: Any, family: Family, out: Path, frame: Frame) -> None:
    """Writes it in float32, and tries it on one pair. Raises `NoCTranslate2Error`."""
    write_ctranslate2(model, family, out, "float32")
    import ctranslate2

    length = min(8, *(n - 1 for n in model.max_positions()))
    source, target = (s.dictionary.symbols[4:][:length] for s in (model.encoder, model.decoder))
    framed = [[*frame.before, *source, *frame.after]], [[*frame.opening, *target]]
    (theirs,) = ctranslate2.Translator(str(out), intra_threads=1).score_batch(*framed)
    (ours,) = log_probabilities(model, [(source, target)])
    both = zip(ours, theirs.log_probs[len(frame.opening) :], strict=True)
    if not all(abs(one - other) < _TOLERANCE for one, other in both):
        raise NoCTranslate2Error("the converted model gives other probabilities")
