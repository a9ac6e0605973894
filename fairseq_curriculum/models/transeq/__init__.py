"""TRANSEQ (Egonmwan and Chali 2019) and its ablations."""
