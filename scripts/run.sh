#!/usr/bin/env bash
# Runs fairseq-curriculum: the active environment's, or else that of this checkout's .venv.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
PATH=$PATH:$root/.venv/bin
if ! command -v fairseq-curriculum >/dev/null; then
    echo "error: fairseq-curriculum is not installed; run 'make install' in $root" >&2
    exit 1
fi
exec fairseq-curriculum "$@"
