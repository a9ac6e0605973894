#!/usr/bin/env bash
# Fine-tunes t5-small for two updates and uses it, in an empty folder, with the commands in folder $1.
set -euo pipefail
PATH=$1:$PATH
folder=$(mktemp -d)
trap '[ $? = 0 ] || tail -n 30 log; rm -rf "$folder"' EXIT
cd "$folder"

seq 100 139 | sed 's/.*/Who owns, no, rents flat &?\tWho rents flat &?/' >pairs.tsv
fairseq-curriculum train pairs.tsv model --pretrained-model google-t5/t5-small \
  --max-update 2 --valid-size 2 --test-size 2 >log 2>&1
echo "Who rents the flat?" | fairseq-curriculum paraphrase model --engine ctranslate2 >out 2>log
grep -q '[a-z]' out
echo "smoke run of the pretrained extra passed"
