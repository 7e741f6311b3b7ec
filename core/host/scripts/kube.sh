# For scripts that work through a server's Kubernetes API.
# Data: kubeconfig, drain_limit.
. ./kubectl.sh

server=$node
# shellcheck disable=SC2034
maintenance=k3span.io/maintenance

kube() {
  k3s kubectl --kubeconfig "$kubeconfig" "$@"
}

# Rides out the moments without a leader that follow a change to etcd.
api() {
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    if { error=$(kube --request-timeout 20s "$@" 2>&1 >&3); } 3>&1; then return; fi
    sleep 3
  done
  fail "'kubectl $1' failed on server $server. Check that k3s runs there, then try again: $(echo "$error" | tail -n1)"
}

# $1: true to pass over disruption budgets. $2: a selector of the pods, if not all.
# Leaves kubectl's account in $log.
evict_pods() {
  log=$(kube drain "$node" --ignore-daemonsets --delete-emptydir-data --force --pod-selector "${2-}" \
    --skip-wait-for-delete-timeout 120 --timeout "${drain_limit}s" --disable-eviction="$1" 2>&1)
}

drain_failed() {
  fail "could not be drained in ${drain_limit}s, and stays in service. Free these pods, raise timeouts.drain, or use --force:
$(echo "$log" | tail -n8)"
}
