#!/usr/bin/env bash
# Prepares MSCOCO's captions (a JSON file, or the annotations zip or folder).
# Usage: prepare_mscoco.sh INPUT OUT [options]; --help lists the options.
exec "$(dirname "$(readlink -f "$0")")/run.sh" prepare mscoco "$@"
