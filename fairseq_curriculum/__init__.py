"""Curriculum learning and paraphrase models for fairseq.

Importing this package loads neither torch nor fairseq. The compat package registers the task
and the models (see `plugin.py`) when fairseq is imported.
"""

__version__ = "0.1.0"
