#!/usr/bin/env bash
# Runs the study behind Table 4 of Egonmwan and Chali (2019), from MSCOCO's captions.
# Usage: reproduce_mscoco.sh INPUT OUT --vectors GLOVE [options]; --help lists the options.
exec "$(dirname "$(readlink -f "$0")")/run.sh" experiment mscoco "$@"
