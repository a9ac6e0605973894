"""Corpus readers, splits and the text pipeline, free of torch."""
