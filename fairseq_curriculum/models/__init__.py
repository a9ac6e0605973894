"""The models and presets that `--arch` can name."""

# Importing fairseq registers this package's modules, which must not be half imported by then.
import fairseq  # noqa: F401
