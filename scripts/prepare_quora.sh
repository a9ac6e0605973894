#!/usr/bin/env bash
# Prepares Quora Question Pairs (the original TSV, Kaggle's CSV or GLUE's files).
# Usage: prepare_quora.sh INPUT OUT [options]; --help lists the options.
exec "$(dirname "$(readlink -f "$0")")/run.sh" prepare quora "$@"
