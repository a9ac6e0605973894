"""Pretrained models that judge text. They need torch, and the extra `pretrained`."""

from fairseq_curriculum.judges.classifier import Classifier
from fairseq_curriculum.judges.entailment import Entailment
from fairseq_curriculum.judges.similarity import Similarity
from fairseq_curriculum.judges.token_matching import TokenMatching

__all__ = ["Classifier", "Entailment", "Similarity", "TokenMatching"]
