"""`train`: from a file of pairs to a scored model folder, through the five stages."""

from fairseq_curriculum.autotrain.pipeline import train
from fairseq_curriculum.autotrain.result import TrainedModel

__all__ = ["TrainedModel", "train"]
