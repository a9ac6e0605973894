#!/usr/bin/env bash
# Runs the study behind Table 3 of Egonmwan and Chali (2019), from Quora Question Pairs.
# Usage: reproduce_quora.sh INPUT OUT --vectors GLOVE [options]; --help lists the options.
set -euo pipefail

# The active environment's command, or else that of this checkout's .venv.
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
PATH=$PATH:$root/.venv/bin
if ! command -v fairseq-curriculum >/dev/null; then
    echo "error: fairseq-curriculum is not installed; run 'make install' in $root" >&2
    exit 1
fi
exec fairseq-curriculum experiment quora "$@"
