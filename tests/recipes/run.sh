#!/usr/bin/env bash
# Builds the wheels, installs them in a fresh environment, and runs each recipe there on the real
# engine or language. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."

deploy/install-packages.sh recipes
deploy/build.sh
tools=$(deploy/conda-env.sh tests/recipes/conda-packages.txt)
rm -rf build/wheels
deploy/build-wheel.sh "$tools/python"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$tools/python" -m venv --system-site-packages "$work"
"$work/bin/pip" install --quiet --no-index build/wheels/*.whl
PATH=$work/bin:$tools:$PATH JAVA_HOME=${tools%/bin}/lib/jvm \
  "$work/bin/python" -B -m pytest -o pythonpath=tests tests/recipes/check_recipes.py "$@"
