#!/usr/bin/env bash
# Builds build-address (AddressSanitizer and UBSan, ready for libFuzzer) or build-thread with clang:
# build-sanitized.sh address|thread [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

case $1 in
  address) sanitizers="address,undefined,fuzzer-no-link -fno-sanitize=vptr,function" ;;
  thread) sanitizers=thread ;;
  *) echo "Name address or thread." >&2 && exit 2 ;;
esac
deploy/install-packages.sh build test sanitize
# One SIMD target, this processor's best, keeps the build short. NDEBUG matches the system's Abseil.
flags="-O1 -gline-tables-only -DNDEBUG -march=native -DHWY_COMPILE_ONLY_STATIC"
# clang would find the system's older C++ library.
flags+=" --gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)")"
CC=clang-22 CXX=clang++-22 cmake -S . -B "build-$1" -G Ninja --log-level=WARNING -DCHAINTAG_TESTS=ON \
  -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_FLAGS="$flags -fsanitize=$sanitizers -fno-sanitize-recover=all"
targets=("${@:2}")
cmake --build "build-$1" --parallel "$(nproc)" --target "${targets[@]:-all}"
