#!/bin/sh
# look: reports on the node's k3s and, from a server, on the cluster. It changes nothing.
# Data: foreign, for a server that k3span did not build; owner, service, config, data_dir, kubeconfig, vip.
. ./prelude.sh
. ./init.sh
. ./package-manager.sh
. ./take-over.sh

kube() {
  k3s kubectl --kubeconfig "$kubeconfig" --request-timeout 10s "$@" 2>/dev/null
}

one_line() {
  base64 | tr -d '\n'
}

if [ "$foreign" = true ]; then
  result nodes "$(kube get nodes -o json | one_line)"
  exit
fi
[ "$(cat "$notes/owner" 2>/dev/null)" = "$owner" ] && has k3s || exit 0
result service "$(svc state)"
result version "$(k3s --version | awk 'NR == 1 { print $3 }')"
if is_as_adopted; then
  sum_of_setup | cmp -s - "$notes/adopted/sum"
else
  printf %s "$config" | cmp -s - /etc/rancher/k3s/config.yaml
fi || result edited true
! needs_reboot || result needs_reboot true
result certificates "$(find "$data_dir/agent" "$data_dir/server/tls" "$data_dir/server/tls/etcd" \
  -maxdepth 1 -name '*.crt' -exec cat {} + 2>/dev/null | one_line)"
[ "$service" = k3s ] || exit 0

[ -z "${vip-}" ] || [ -z "$(ip -o address show to "$vip")" ] || result holds_vip true
result nodes "$(kube get nodes -o json | one_line)"
. ./datastore.sh
! has_etcd || result etcd "$(kube get --raw /readyz/etcd || echo failing)"
