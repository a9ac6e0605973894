"""Quicker ways to compute what fairseq's modules compute, from the same weights."""
