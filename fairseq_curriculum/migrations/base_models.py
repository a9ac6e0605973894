"""Release 0.1.0 named its work by a pretrained folder's name, whatever the folder held."""

from pathlib import Path

from fairseq_curriculum.text.pretrained.base_model import is_in
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline
from fairseq_curriculum.text.stored import PIPELINE_FILE, load_pipeline


def was_prepared_for(base: Path, prepared: Path) -> bool:
    """Whether `prepared` records the weights that the folder `base` holds now."""
    pipeline = (prepared / PIPELINE_FILE).is_file() and load_pipeline(prepared)
    return isinstance(pipeline, PretrainedPipeline) and is_in(pipeline.base, str(base))
