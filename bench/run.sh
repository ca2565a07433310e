#!/usr/bin/env bash
# Measures chaintag beside python-crfsuite, on an otherwise idle machine of two cores or more.
# With --help, it lists the sections.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh build bench
tools=$(deploy/conda-env.sh tests/conda-packages.txt)
deploy/build.sh -DCHAINTAG_BENCH=ON -DCHAINTAG_PYTHON=ON -DPython_EXECUTABLE="$tools/python" >&2
PYTHONPATH=client/python/src:build/python exec "$tools/python" -B bench/compare.py "$@"
