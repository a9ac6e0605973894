#!/usr/bin/env bash
# Prepares the GYAFC corpus (its zip or its folder).
# Usage: prepare_gyafc.sh INPUT OUT [options]; --help lists the options.
exec "$(dirname "$(readlink -f "$0")")/run.sh" prepare gyafc "$@"
