#!/usr/bin/env bash
# Prepares MSCOCO's captions (a JSON file, or the annotations zip or folder).
# Usage: prepare_mscoco.sh INPUT OUT [options]; --help lists the options.
set -euo pipefail

# The active environment's command, or else that of this checkout's .venv.
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
PATH=$PATH:$root/.venv/bin
if ! command -v fairseq-curriculum >/dev/null; then
    echo "error: fairseq-curriculum is not installed; run 'make install' in $root" >&2
    exit 1
fi
exec fairseq-curriculum prepare mscoco "$@"
