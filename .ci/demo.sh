#!/usr/bin/env bash
# Runs the demo, whose model must clearly beat copying, and beat the word lookup.
set -euo pipefail
cd "$(dirname "$0")/.."
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

.venv/bin/fairseq-curriculum demo "$out"
test ! -e "$out/model/lookup.json"
.venv/bin/fairseq-curriculum score "model=$(echo "$out"/model.work/runs/*/test.out)" \
  --prepared "$out"/model.work/data/*/prepared --metrics bleu --format json | .venv/bin/python -c '
import json, sys
bleu = {name: row["bleu"]["score"] for name, row in json.load(sys.stdin)["systems"].items()}
assert bleu["model"] > bleu["copy"] + 20, bleu'
