"""Side-by-side measurements. `python -m benchmarks [MODULE...]` runs them."""
