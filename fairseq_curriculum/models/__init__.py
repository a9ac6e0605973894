"""The models and presets that `--arch` can name. `catalogue.py` lists their families."""
