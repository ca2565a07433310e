#!/usr/bin/env bash
# Has a real API server, on loopback, validate the manifests; then checks the Compose file. No pod runs.
set -euo pipefail
cd "$(dirname "$0")"

PATH=$(./conda-env.sh conda-packages.txt):$PATH
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill -9; rm -rf "$work"' EXIT
openssl genrsa -out "$work/accounts.key" 2048 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,checker,1,system:masters" >"$work/tokens.csv"

etcd --data-dir "$work/etcd" --listen-client-urls http://127.0.0.1:23790 --advertise-client-urls http://127.0.0.1:23790 \
  --listen-peer-urls http://127.0.0.1:23800 &>"$work/etcd.log" &
kube-apiserver --etcd-servers=http://127.0.0.1:23790 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
  --secure-port=26443 --endpoint-reconciler-type=none --cert-dir="$work" --service-cluster-ip-range=10.96.0.0/24 \
  --service-account-issuer=checker --service-account-key-file="$work/accounts.key" \
  --service-account-signing-key-file="$work/accounts.key" --token-auth-file="$work/tokens.csv" &>"$work/api.log" &

kube() {
  kubectl --kubeconfig=/dev/null --cache-dir="$work/cache" --server=https://127.0.0.1:26443 \
    --certificate-authority="$work/apiserver.crt" --token="$token" "$@"
}
until kube get --raw /readyz &>/dev/null; do
  ((SECONDS < 300)) || { tail "$work/api.log" >&2 && exit 1; }
  sleep 1
done
kube create namespace checked
kube label namespace checked pod-security.kubernetes.io/warn=restricted
for manifests in --kustomize=kubernetes --filename=kubernetes/training-job.yaml; do
  kube apply --namespace checked "$manifests" --dry-run=server --validate=strict --warnings-as-errors
done

docker-compose --file compose/compose.yaml config --quiet
echo "The manifests and the Compose file are valid."
