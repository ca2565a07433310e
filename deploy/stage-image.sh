#!/usr/bin/env bash
# Builds on conda-forge's libraries, and fills a folder with what the image adds to /usr: the
# programs, and the libraries that they load. stage-image.sh FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck disable=SC2016 # The loader expands it.
deploy/build-on-conda.sh -DCMAKE_INSTALL_RPATH='$ORIGIN/../lib/chaintag'
tools=$(deploy/conda-env.sh deploy/image-libraries.txt)
"$tools/cmake" --install build-conda --component programs --prefix "$1" --strip >/dev/null
ldd build-conda/bin/* | awk -v own="${tools%/bin}/" 'index($3, own) == 1 && !seen[$1]++ { print $3 }' |
  xargs install -D --strip --target-directory="$1/lib/chaintag"
