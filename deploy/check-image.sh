#!/usr/bin/env bash
# As root, with no container engine or registry: builds the Dockerfile on a bare Debian 12 root and
# tags through the image; then builds the .deb, installs it in that bare root, and tags there.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/install-packages.sh image
export BUILDAH_ISOLATION=chroot
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf --one-file-system "$work"' EXIT
builder=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")

apt-get update -qq
# shellcheck disable=SC2016 # apt expands it.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)
debootstrap --variant=minbase bookworm "$work/root" "$mirror" >/dev/null
# The build downloads packages, so it must trust the authorities that this machine does.
mkdir -p "$work/root/usr/local/share" && cp -r /usr/local/share/ca-certificates "$work/root/usr/local/share/"
make_image() {
  local container
  container=$("${builder[@]}" from scratch)
  "${builder[@]}" add --quiet "$container" "$2" "$3"
  "${builder[@]}" commit --quiet --rm "$container" "$1"
}
make_image bare-debian "$work/root" /
make_image bare-micromamba "$(readlink -f "$(command -v micromamba)")" /bin/micromamba
"${builder[@]}" bud --format docker --pull-never --build-arg BASE=bare-debian \
  --build-arg MICROMAMBA=bare-micromamba --tag chaintag .

echo "== The image"
container=$("${builder[@]}" from --pull-never chaintag)
du -sh "$("${builder[@]}" mount "$container")"
# shellcheck disable=SC2016 # The container's shell expands them.
"${builder[@]}" run "$container" -- bash -euc '
  test "$(id -u)" != 0
  ldd /usr/bin/chaintag-server | grep "lib/chaintag/libgrpc++.so"
  chaintag-server --host 127.0.0.1 & server=$!
  trap "kill $server 2>/dev/null || true" EXIT
  echo "Ada Lovelace visited Paris." | chaintag-client tag --model entities --format text | grep -P "Paris\tB-LOC"
  chaintag-client health
  kill "$server"
  wait "$server"'

echo "== The package"
deploy/build.sh
cpack --config build/CPackConfig.cmake -B "$work/packages"
cp "$work"/packages/chaintag_*.deb "$work/root/tmp/"
# shellcheck disable=SC2016
chroot "$work/root" bash -euc '
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends /tmp/chaintag_*.deb &>/dev/null
  chaintag train /usr/share/chaintag/examples/entities/train.txt --model /var/lib/chaintag/models/entities.ctag
  chaintag-server --models /var/lib/chaintag/models & server=$!
  trap "kill $server 2>/dev/null || true" EXIT
  echo "Ada Lovelace visited Paris." | chaintag-client tag --format text | grep -P "Paris\tB-LOC"
  kill "$server"
  wait "$server"'
echo "The image and the package both work."
