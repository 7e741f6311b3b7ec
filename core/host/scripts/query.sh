#!/bin/sh
# look: asks the API, with one of the host's kubeconfigs, and changes nothing.
# Data: kubeconfig; queries, a line of arguments to `kubectl get` for each.
. ./prelude.sh
. ./kubectl.sh

get() {
  # shellcheck disable=SC2086
  k3s kubectl --kubeconfig "$kubeconfig" --request-timeout 20s get $query -o json
}

printf '%s\n' "$queries" | while read -r query; do
  # etcd is without a leader for a moment after a server has restarted.
  answer=$(get 2>/dev/null) || { sleep 3 && answer=$(get); } ||
    fail "Kubernetes did not answer 'kubectl get $query'."
  result answer "$(printf %s "$answer" | base64 | tr -d '\n')"
done
