"""TRANSEQ (Egonmwan and Chali 2019) and its ablations."""

# Importing fairseq registers this package's modules, which must not be half imported by then.
import fairseq  # noqa: F401
