"""The demo: the whole path on a synthetic corpus."""
