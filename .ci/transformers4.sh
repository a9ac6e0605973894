#!/usr/bin/env bash
# Exported Hugging Face folders must give paraphrase's outputs under the newest transformers 4 too.
set -euo pipefail
cd "$(dirname "$0")/.."
older=$(mktemp -d)
trap 'rm -rf "$older"' EXIT

.venv/bin/pip install --quiet --no-compile --no-warn-conflicts --target "$older" 'transformers<5'
TRANSFORMERS_4=$older .venv/bin/pytest --quiet tests/pretrained/check_transformers4.py
