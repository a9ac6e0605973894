"""From finished steps to scores, a verdict and a page."""

from fairseq_curriculum import moved

__getattr__ = moved.former_module(__name__)
