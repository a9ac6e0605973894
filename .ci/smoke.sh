#!/usr/bin/env bash
# Runs fairseq's commands, `train` and `paraphrase` in an empty folder, with those in folder $1.
set -euo pipefail
PATH=$1:$PATH
folder=$(mktemp -d)
trap '[ $? = 0 ] || tail -n 30 log; rm -rf "$folder"' EXIT
cd "$folder"

plugin=(--user-dir fairseq_curriculum --task curriculum_translation)
seq 100 299 | sed 's/./& /g' | tee train.src | tr 1 7 >train.tgt
fairseq-preprocess "${plugin[@]}" -s src -t tgt --trainpref train --validpref train >log 2>&1
for updates in 3 6; do
  fairseq-train data-bin "${plugin[@]}" --arch transformer_small --optimizer adam --lr 0.001 \
    --competence-steps 5 --batch-size 64 --max-update $updates \
    --eval-bleu --eval-bleu-args '{"beam": 1, "max_len_b": 5}' >log 2>&1
done
grep -q 'Loaded checkpoint .* @ 3 updates' log
fairseq-generate data-bin --user-dir fairseq_curriculum --path checkpoints/checkpoint_last.pt \
  --gen-subset valid --max-len-b 5 >log 2>&1
[ "$(grep -c '^H-' log)" = 200 ]
fairseq-curriculum train train.src model --target train.tgt --max-update 6 >log 2>&1
[ "$(echo '1 2 3' | fairseq-curriculum paraphrase model --mode rewrite 2>log | wc -w)" -gt 0 ]
fairseq-curriculum doctor >log 2>&1
echo "smoke run passed: $(grep -E '^  (Python|torch) ' log | xargs)"
