"""TRANSEQ (Egonmwan and Chali 2019) and its ablations."""

from fairseq_curriculum import moved

__getattr__ = moved.former_module(__name__)
