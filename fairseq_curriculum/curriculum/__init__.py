"""Difficulty, competence and sampling, free of torch."""
