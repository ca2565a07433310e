#!/usr/bin/env bash
# Cross-compiles the tests of the lattice and of the line splitter for 64-bit Arm, and runs them on NEON under qemu-user.
set -euo pipefail
cd "$(dirname "$0")/../.."

deploy/install-packages.sh arm
root=$PWD/build-arm
mkdir -p "$root/lists/partial"
# The libraries are only unpacked, from package lists of their own, so the system does not change.
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State::Lists="$root/lists" -o Dir::Cache="$root")
"${apt[@]}" update
(cd "$root" && "${apt[@]}" download lib{absl,fmt,gmock,gtest,hwy,icu}-dev libabsl20220623 libfmt9 libhwy1)
for package in "$root"/*.deb; do dpkg-deb --extract "$package" "$root"; done

libraries=$root/usr/lib/aarch64-linux-gnu
aarch64-linux-gnu-g++ -std=c++23 -O1 -I. -isystem "$root/usr/include" -o "$root/lattice-tests" \
  '-DHWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)' \
  tests/lattice/lattice_test.cc model/lattice/*.cc model/core/{buffer,denormals,status}.cc \
  tests/corpus/line_split_test.cc model/corpus/line_split.cc \
  -L "$libraries" -Wl,-rpath-link,"$libraries" -lgmock_main -lgmock -lgtest -lhwy -lfmt -labsl_status -labsl_statusor
qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries" "$root/lattice-tests" "$@"
