"""What `fairseq-train` runs: the task and its parts."""

# Importing fairseq registers this package's modules, which must not be half imported by then.
import fairseq  # noqa: F401
