#!/usr/bin/env bash
# Builds against the image's libraries, a current gRPC among them, and runs the tests on that.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh test
tools=$(deploy/conda-env.sh tests/conda-packages.txt)
deploy/build-on-conda.sh -DCHAINTAG_TESTS=ON
build-conda/bin/chaintag-tests --gtest_brief=1
CHAINTAG_TEST_BIN=$PWD/build-conda/bin PATH=$PATH:$tools "$tools/python" -B -m pytest "$@"
