#!/usr/bin/env bash
# Installs the committed tree outside the checkout, from a wheel and from a git URL, with pip 24.0
# and with uv, and runs smoke.sh in each: on the oldest Python and the pinned torch,
# and on the newest of both. The last install has the extra `pretrained`, and one has no torch.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
uv=$repository/.venv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

smoke() {
  "$repository/.ci/smoke.sh" "$1/bin"
}

find_python() {
  local candidate
  for candidate in "python$1" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python; do
    if "$candidate" -c 'import sys; print(sys.executable)' 2>/dev/null; then return; fi
  done
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$scratch/python$1" -c conda-forge "python=$1" >&2
    echo "$scratch/python$1/bin/python"
  else
    "$uv" python install "$1" >&2 && "$uv" python find "$1"
  fi
}

git clone --quiet . "$scratch/clone"
.venv/bin/python -m build --outdir "$scratch/dist" "$scratch/clone" >/dev/null
wheel=$(echo "$scratch"/dist/*.whl)
url=git+file://$scratch/clone
cd "$scratch"

"$(find_python 3.11)" -m venv oldest
oldest/bin/pip install --quiet pip==24.0
oldest/bin/pip install --quiet --constraint "$repository/constraints.txt" "$wheel"
smoke "$scratch/oldest"

# A model that the whole product trained must answer alike where there is neither torch nor fairseq.
seq 100 299 | sed 's/./& /g' | tee sources.txt | tr 1 7 >targets.txt
oldest/bin/fairseq-curriculum train sources.txt model --target targets.txt --max-update 30 >/dev/null
"$(find_python 3.13)" -m venv light
light/bin/pip install --quiet --upgrade pip
light/bin/pip install --quiet --requirement clone/requirements-light.txt
light/bin/pip install --quiet --no-deps "$wheel"
light/bin/python -c 'import fairseq_curriculum.serving.app, importlib.util as u
assert not (u.find_spec("torch") or u.find_spec("fairseq"))'
for environment in oldest light; do
  "$environment/bin/fairseq-curriculum" paraphrase model --no-lookup <sources.txt >"$environment.txt"
done
[ "$(wc -l <light.txt)" = 200 ]
cmp oldest.txt light.txt

oldest/bin/pip uninstall --quiet --yes fairseq-curriculum
oldest/bin/pip install --quiet "$url"
smoke "$scratch/oldest"

"$uv" venv --quiet --python "$(find_python 3.13)" newest
"$uv" pip install --quiet --python newest/bin/python torch==2.16.0 "$url"
smoke "$scratch/newest"
"$uv" pip uninstall --quiet --python newest/bin/python fairseq-curriculum
"$uv" pip install --quiet --python newest/bin/python "${wheel}[pretrained]"
smoke "$scratch/newest"
"$repository/.ci/smoke-pretrained.sh" "$scratch/newest/bin"
