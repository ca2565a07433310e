#!/usr/bin/env bash
# Leaves wheels of chaintag and chaintag-engine for one Python in build/wheels: build-wheel.sh PYTHON
# The engine's holds every library that it needs but the C and C++ runtimes.
set -euo pipefail
python=$("${1:?Name the Python to build for.}" -c 'import sys; print(sys.executable)')
cd "$(dirname "$0")/.."

deploy/install-packages.sh build
tools=$(deploy/conda-env.sh deploy/wheel-packages.txt)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The build's tools are plain Python, so they run on any, and none need be installed there.
packages=$("$tools/python" -c 'import site; print(site.getsitepackages()[0])')
cp -r client/python "$work/client"
PYTHONPATH=$packages "$python" -B -m pip wheel --quiet --no-build-isolation --no-deps --no-index \
  --config-settings build-dir='build/wheel-{wheel_tag}' --wheel-dir "$work" . "$work/client"

mkdir -p build/wheels
PATH=$PATH:$tools "$tools/auditwheel" repair --wheel-dir build/wheels "$work"/chaintag_engine-*.whl 2>"$work/log" ||
  { cat "$work/log" >&2 && exit 1; }
mv "$work"/chaintag-*.whl build/wheels/
ls build/wheels/*.whl
