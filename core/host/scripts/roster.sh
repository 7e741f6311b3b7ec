#!/bin/sh
# reconcile: makes Kubernetes' list of nodes match the wanted one. It runs on a server.
# dissolve: retires all of k3span's nodes.
# Data: kubeconfig, selector, ready_limit, drain_limit, and
#   wanted: a line for each node, "NAME MACHINE@LABELS;TAINTS", both lists separated by commas;
#   spared: names to leave as they are.
. ./prelude.sh
. ./kube.sh
. ./quorum.sh

# Records which labels and taints are k3span's to remove, and the machine that has been Ready.
applied_key=k3span.io/applied

# A line for each of this cluster's Nodes: "NAME|READY|IN ETCD|APPLIED".
list_nodes() {
  api get nodes -l "$selector" -o 'jsonpath={range .items[*]}{.metadata.name}|{.status.conditions[?(@.type=="Ready")].status}|{.metadata.labels.node-role\.kubernetes\.io/etcd}|{.metadata.annotations.k3span\.io/applied}{"\n"}{end}'
}

# A server that k3span did not build has no notes, and gets none.
note() (
  node=$server
  [ ! -d "$notes" ] || { printf '%s\n' "$2" >"$notes/new" && mv "$notes/new" "$notes/$1"; } 2>/dev/null ||
    fail "cannot write to $notes. If its disk is full, make room."
)

# A removal that is cut short leaves its nodes in the spec. Only this note tells of it.
note_leavers() {
  note leaving "$(printf '%s\n' "$gone" "$1")"
}

# Of those, one that still has its Node serves again, and the others stay noted.
recall_leavers() {
  gone=
  for node in $(echo "$wanted" | cut -d' ' -f1 | grep -sxFf "$notes/leaving"); do
    if echo "$live" | grep -q "^$node|"; then api uncordon "$node" >/dev/null; else gone="$gone$(printf '\n%s' "$node")"; fi
  done
}

# A Node that someone deleted does not come back by itself. One that a removal deleted may have
# been added again since, and its k3s has then left a new password.
stays_away() {
  grep -qsxF "$node ${marks%@*}" "$notes/admitted" || { grep -qsxF "$node" "$notes/leaving" &&
    secret=$(api get secret -n kube-system "$node.node-password.k3s" --ignore-not-found -o name) && [ -z "$secret" ]; }
}

drain() {
  evict_pods false && return
  # shellcheck disable=SC2086
  api uncordon $leaving >/dev/null
  note_leavers ''
  drain_failed
}

# The server keeps running meanwhile, since the last two members need each other's vote.
leave_etcd() {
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

# Dead members first: dropping a live one before them could cost the quorum.
leaving_members() {
  printf '%s\n' "$leaving" "$live" | awk -F'|' '
    NF == 1 { leaves[$1] }
    $3 == "true" && $1 in leaves { print ($2 == "True"), $1 }' | sort | cut -d' ' -f2
}

keep_quorum_without_leavers() {
  for _ in 1 2 3 4; do
    # shellcheck disable=SC2086
    count_others $leaving
    [ $((up * 2)) -le "$others" ] || return 0
    sleep 4
  done
  no_quorum
}

retire_leavers() {
  leaving=$(printf '%s\n' "$wanted" "$spared" "$live" |
    awk -F'[ |]' '/\|/ { if (!($1 in keep)) print $1; next } { keep[$1] }')
  note_leavers "$leaving"
  [ -n "$leaving" ] || return 0
  for node in $(leaving_members); do
    keep_quorum_without_leavers
  done
  # All at once, so that no pod moves to a node that leaves next.
  # shellcheck disable=SC2086
  api cordon $leaving >/dev/null
  for node in $leaving; do drain; done
  for node in $(leaving_members); do leave_etcd; done
  for node in $leaving; do api delete node "$node" --ignore-not-found >/dev/null; done
}

words() {
  echo "$1" | tr , ' '
}

# shellcheck disable=SC2046
apply_marks() {
  record=$marks marks=${marks#*@} applied=${applied#*@}
  for label in $(words "${applied%;*}"); do
    case ",${marks%;*}" in *",${label%%=*}="*) ;; *) api label node "$node" "${label%%=*}-" ;; esac
  done
  [ -z "${marks%;*}" ] || api label --overwrite node "$node" $(words "${marks%;*}")
  # Added before the old ones go, so that no pod slips in between.
  [ -z "${marks#*;}" ] || api taint --overwrite node "$node" $(words "${marks#*;}")
  [ -z "${applied#*;}" ] || present=$(api get node "$node" -o 'jsonpath={range .spec.taints[*]},{.key}:{.effect}{end},')
  kept=$(echo ",${marks#*;}," | sed 's/=[^:]*//g')
  for taint in $(words "${applied#*;}" | sed 's/=[^:]*//g'); do
    case $kept in *",$taint,"*) continue ;; esac
    case $present in *",$taint,"*) api taint node "$node" "$taint-" ;; esac
  done
  api annotate --overwrite node "$node" "$applied_key=$record"
}

# A line for each wanted node that needs work: "NAME|READY|MARKS|APPLIED".
unsettled() {
  printf '%s\n' "$live" "$wanted" | awk -F'[ |]' '
    /\|/ { ready[$1] = $2; applied[$1] = $4; next }
    NF && applied[$1] != $2 { print $1 "|" ready[$1] "|" $2 "|" applied[$1] }'
}

# Only newcomers must be Ready: a node that is down elsewhere does not hold up a change.
admit_newcomers() {
  deadline=$(($(date +%s) + ready_limit))
  while :; do
    waiting=
    for line in $(unsettled); do
      IFS='|' read -r node ready marks applied <<LINE
$line
LINE
      if [ -z "$ready" ] && stays_away; then continue; fi
      if [ "$ready" = True ] || [ "${applied%@*}" = "${marks%@*}" ]; then apply_marks >/dev/null; else waiting="$waiting $node"; fi
    done
    [ -n "$waiting" ] || return 0
    if [ "$(date +%s)" -ge $deadline ]; then
      node=${waiting# }
      # shellcheck disable=SC2086
      fail "not Ready after ${ready_limit}s. See 'k3span logs ${node%% *}', or raise timeouts.ready:
$(kube get node $waiting -o 'custom-columns=:metadata.name,:status.conditions[?(@.type=="Ready")].message' --no-headers 2>&1)"
    fi
    sleep 1
    live=$(list_nodes)
  done
}

[ "$1" = reconcile ] || wanted='' spared=''
live=$(list_nodes)
# Newcomers first, so that drained pods have somewhere to go.
admit_newcomers
note admitted "$(echo "$wanted" | cut -d@ -f1)"
recall_leavers
retire_leavers
