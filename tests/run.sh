#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh build test
# Without micromamba, the tests of the Python engine and against other tools are skipped.
python=/usr/bin/python3
settings=(-DCHAINTAG_TESTS=ON)
if command -v micromamba >/dev/null; then
  tools=$(deploy/conda-env.sh tests/conda-packages.txt)
  python=$tools/python
  PATH=$PATH:$tools
  settings+=(-DCHAINTAG_PYTHON=ON "-DPython_EXECUTABLE=$python")
fi
deploy/build.sh "${settings[@]}"
build/bin/chaintag-tests --gtest_brief=1
"$python" -B -m pytest "$@"
