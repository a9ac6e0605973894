"""The rewriter, `train`'s default model: it follows its source, and copies or replaces as it goes.

docs/models.md describes it, and docs/results.md says what each of its parts is worth.
"""
