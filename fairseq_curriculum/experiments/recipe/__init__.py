"""What a study is to run: recipes, and their schema."""

from pathlib import Path

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.toml"))}
