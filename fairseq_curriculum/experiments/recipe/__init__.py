"""What a study is to run: recipes, their schema and their tables of flags."""

from fairseq_curriculum import moved

__getattr__ = moved.former_module(__name__)
