"""Writing a model in CTranslate2's form, if that computes what the model computes."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairseq_curriculum.decoding.engines.engine import INSTALL_CTRANSLATE2
from fairseq_curriculum.models.families import Architecture, Family, NoCTranslate2Error
from fairseq_curriculum.text.pipeline import Frame
from fairseq_curriculum.training.pair_loss import log_probabilities

_TOLERANCE = 0.005  # in one token's log-probability


def convert(
    model: Any, family: Family, architecture: Architecture, out: Path, weights: str, frame: Frame
) -> None:
    """Raises `NoCTranslate2Error`."""
    if not find_spec("ctranslate2"):
        raise NoCTranslate2Error(f"it is not installed ({INSTALL_CTRANSLATE2})")
    import ctranslate2

    def write(quantization: str) -> None:
        spec = family.ctranslate2_spec(model, architecture)
        try:
            spec.validate()
        except ValueError as error:
            raise NoCTranslate2Error(f"it refuses the converted model") from error
        spec.optimize(quantization=quantization)
        out.mkdir(exist_ok=True)
        spec.save(str(out))

    write("float32")
    length = min(8, *(n - 1 for n in model.max_positions()))
    source, target = (s.dictionary.symbols[4:][:length] for s in (model.encoder, model.decoder))
    framed = [[*frame.before, *source, *frame.after]], [[*frame.opening, *target]]
    (theirs,) = ctranslate2.Translator(str(out), intra_threads=1).score_batch(*framed)
    (ours,) = log_probabilities(model, [(source, target)])
    both = zip(ours, theirs.log_probs[len(frame.opening) :], strict=True)
    if not all(abs(one - other) < _TOLERANCE for one, other in both):
        raise NoCTranslate2Error("the converted model gives other probabilities")
    if weights != "float32":
        write(weights)
