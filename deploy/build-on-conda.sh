#!/usr/bin/env bash
# Builds build-conda/bin on conda-forge's current gRPC and other libraries. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh conda
tools=$(deploy/conda-env.sh deploy/image-libraries.txt)
# Of the system's headers, it must see protozero's and libcsv's alone.
mkdir -p build-conda/include
ln -sf /usr/include/protozero /usr/include/csv.h build-conda/include
CC=$tools/gcc CXX=$tools/g++ "$tools/cmake" -S . -B build-conda -G Ninja --log-level=WARNING \
  -DCSV_INCLUDE_DIR="$PWD/build-conda/include" -DCSV_LIBRARY="$(dpkg -L libcsv-dev | grep '\.so$')" \
  -DPROTOZERO_INCLUDE_DIR="$PWD/build-conda/include" -DCMAKE_PREFIX_PATH="${tools%/bin}" "$@"
"$tools/cmake" --build build-conda --parallel "$(nproc)" -- -k 0
