#!/usr/bin/env bash
# Runs the study behind Table 3 of Egonmwan and Chali (2019), from Quora Question Pairs.
# Usage: reproduce_quora.sh INPUT OUT --vectors GLOVE [options]; --help lists the options.
exec "$(dirname "$(readlink -f "$0")")/run.sh" experiment quora "$@"
