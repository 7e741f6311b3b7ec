#!/bin/sh
# The roster's work on a server. What to do is decided in core/lifecycle/roster-plan.ts.
# list: gives this cluster's Nodes, and the notes of earlier runs. look: the same at once, for a preview.
# passwords: gives those of $nodes that have a node password.
# change: runs $calls, which are lines of "call NODE ARGUMENTS".
# retire: notes $admitted, runs $calls, and removes $leaving, of which $members leave etcd in that order.
#   $gone stay noted as leaving.
# dissolve: removes all of this cluster's Nodes. It runs from the state alone, and so decides for itself.
# Data: kubeconfig, selector, ready_limit, drain_limit.
. ./prelude.sh
. ./kube.sh
. ./quorum.sh

# A line for each Node: "NAME|READY|IN ETCD|APPLIED|DRAINED|TAINTS' KEYS|TAINTS' EFFECTS".
# $@: how to run kubectl.
list_nodes() {
  "$@" get nodes -l "$selector" -o 'jsonpath={range .items[*]}{.metadata.name}|{.status.conditions[?(@.type=="Ready")].status}|{.metadata.labels.node-role\.kubernetes\.io/etcd}|{.metadata.annotations.k3span\.io/applied}|{.metadata.annotations.k3span\.io/drained}|{.spec.taints[*].key}|{.spec.taints[*].effect}{"\n"}{end}'
}

each_line_as() {
  while read -r line; do result "$1" "$line"; done
}

list() {
  live=$(list_nodes "$@")
  printf '%s\n' "$live" | each_line_as node
  for name in admitted leaving; do
    [ ! -f "$notes/$name" ] || each_line_as $name <"$notes/$name"
  done
}

passwords() {
  for node in $nodes; do
    secret=$(api get secret -n kube-system "$node.node-password.k3s" --ignore-not-found -o name)
    [ -z "$secret" ] || result node "$node"
  done
}

call() {
  node=$1
  shift
  api "$@" >/dev/null
}

# A server that k3span did not build has no notes, and gets none.
note() {
  [ ! -d "$notes" ] || { printf '%s\n' "$2" >"$notes/new" && mv "$notes/new" "$notes/$1"; } 2>/dev/null ||
    node=$server fail "cannot write to $notes. If its disk is full, make room."
}

# A removal that is cut short leaves its nodes in the spec. Only this note tells of it.
note_leaving() {
  note leaving "$(printf '%s\n' "$gone" "$1")"
}

# The removal goes on when no one listens any more.
begin() {
  result step "$1 $node" 2>/dev/null || :
}

drain() {
  begin drain
  evict_pods false && return
  for other in $leaving; do
    api get node "$other" -o 'jsonpath={.metadata.annotations}' | grep -qF "$maintenance" || api uncordon "$other" >/dev/null
  done
  note_leaving ''
  drain_failed
}

# The server keeps running meanwhile, since the last two members need each other's vote.
leave_etcd() {
  begin leave-etcd
  api annotate --overwrite node "$node" etcd.k3s.cattle.io/remove=true >/dev/null
  deadline=$(($(date +%s) + ready_limit))
  while :; do
    removed=$(api get node "$node" -o 'jsonpath={.metadata.annotations.etcd\.k3s\.cattle\.io/removed-node-name}')
    [ -z "$removed" ] || return 0
    [ "$(date +%s)" -lt $deadline ] ||
      fail "did not leave etcd in ${ready_limit}s. Check that the other servers run, then try again."
    sleep 1
  done
}

delete_node() {
  begin delete-node
  api delete node "$node" --ignore-not-found >/dev/null
}

keep_quorum_without_them() {
  node=$(echo "$members" | head -n1)
  for _ in 1 2 3 4; do
    # shellcheck disable=SC2086
    count_others $leaving
    [ $((up * 2)) -le "$others" ] || return 0
    sleep 4
  done
  no_quorum
}

retire() {
  note admitted "$admitted"
  eval "$calls"
  note_leaving "$leaving"
  [ -n "$leaving" ] || return 0
  [ -z "$members" ] || keep_quorum_without_them
  # All at once, so that no pod moves to a node that leaves next.
  # shellcheck disable=SC2086
  api cordon $leaving >/dev/null
  for node in $leaving; do drain; done
  for node in $members; do leave_etcd; done
  for node in $leaving; do delete_node; done
}

dissolve() {
  admitted='' gone='' calls=''
  live=$(list_nodes api)
  leaving=$(echo "$live" | cut -d'|' -f1)
  # Dead members first: dropping a live one before them could cost the quorum.
  members=$(echo "$live" | awk -F'|' '$3 == "true" { print ($2 == "True"), $1 }' | sort | cut -d' ' -f2)
  retire
}

case $1 in
  look) list kube --request-timeout 10s ;;
  list) list api ;;
  passwords) passwords ;;
  change) eval "$calls" ;;
  retire) retire ;;
  dissolve) dissolve ;;
esac
