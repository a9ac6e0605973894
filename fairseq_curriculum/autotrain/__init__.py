"""`train`: from a file of pairs to a scored model folder, as a study with one run."""

from fairseq_curriculum.autotrain.outcome import TrainedModel
from fairseq_curriculum.autotrain.stages import train

__all__ = ["TrainedModel", "train"]
