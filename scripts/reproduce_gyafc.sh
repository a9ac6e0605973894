#!/usr/bin/env bash
# Runs the study behind Table 4 and Figure 1 of Kadotani et al. (2021), from the GYAFC corpus.
# Usage: reproduce_gyafc.sh INPUT OUT [options]; --help lists the options.
exec "$(dirname "$(readlink -f "$0")")/run.sh" experiment gyafc "$@"
