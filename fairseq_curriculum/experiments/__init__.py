"""Whole studies: recipes, the runner and the report, free of torch."""
