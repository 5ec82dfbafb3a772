#!/usr/bin/env bash
# What `make test` skips: the tests that need JAX or torch, a piece of every study, and their types.
# The argument is the bin folder of an environment with the extras.
set -euo pipefail
bin=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mapfile -t pages < <(grep -lE '^<!-- needs: (jax|stable_baselines3) -->$' docs/*/*.md)
examples=()
for page in "${pages[@]}"; do
    examples+=("tests/docs/test_docs.py::test_examples[${page##*/}]")
done
mapfile -t files < <(grep -rlE --include='test_*.py' 'needs the (deep|sb3) extra' tests)

"$bin/python" -c 'import distributed, jax, mujoco, optax, stable_baselines3'
"$bin/python" -m pytest -rs --junitxml "$scratch/tests.xml" "${files[@]}" "${examples[@]}"
if grep -q '<skipped' "$scratch/tests.xml"; then
    echo "A test was skipped, and with every extra installed none may be." >&2
    exit 1
fi

read -ra studies < <("$bin/python" -c 'from theory.studies.results import STUDIES; print(*STUDIES)')
"$bin/python" -c 'from theory.cli import main; main()' study "${studies[@]}" --preset smoke \
    --store "$scratch/smoke.sqlite" --plot "$scratch/smoke.png"

"$bin/python" -m mypy --cache-dir .mypy_cache/extras
