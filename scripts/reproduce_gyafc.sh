#!/usr/bin/env bash
# Runs the study behind Table 4 and Figure 1 of Kadotani et al. (2021), from the GYAFC corpus.
# Usage: reproduce_gyafc.sh INPUT OUT [options]; --help lists the options.
set -euo pipefail

# The active environment's command, or else that of this checkout's .venv.
root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
PATH=$PATH:$root/.venv/bin
if ! command -v fairseq-curriculum >/dev/null; then
    echo "error: fairseq-curriculum is not installed; run 'make install' in $root" >&2
    exit 1
fi
exec fairseq-curriculum experiment gyafc "$@"
