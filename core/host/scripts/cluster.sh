#!/bin/sh
# Steps that a server takes for another node, $target, or for the cluster.
# look: succeeds if this server's API works.
# drain: empties the target, unless its kubelet has $version already. resume: undoes that.
# await: waits until the target is Ready with $version, and in the boot $boot if that is given.
# begin-maintenance: empties the target until end-maintenance.
# force-remove: empties a target that leaves by force; a dead one is deleted at once.
# delete-node: deletes the target's Node. delete-if-dead: the same, unless its kubelet shows a sign of life.
# renew-node: puts $successor in the place of the target's Node.
# undo-removal: tells how far roster.sh got in removing each of $targets, and undoes a mere drain.
# Data: kubeconfig, selector, ready_limit, drain_limit, time_limit, target, version, boot, force,
#   returns, successor, targets, dry_run.
. ./prelude.sh
. ./kube.sh
. ./quorum.sh

# A node that someone else cordoned stays so.
mark=k3span.io/drained

state_fields='{.status.nodeInfo.kubeletVersion}|{.status.conditions[?(@.type=="Ready")].status}|{.spec.unschedulable}|{.metadata.annotations.k3span\.io/drained}'

# "VERSION|READY|CORDONED|MARKED", or nothing if there is no such Node.
describe() {
  api get node "$node" --ignore-not-found -o "jsonpath=$state_fields"
}

end_drain() {
  api uncordon "$1" && api annotate node "$1" "$mark-"
}

uncordon() {
  case $(describe) in *'|yes') end_drain "$node" ;; esac
}

# An update that was killed can leave a node cordoned, and this one's pods need its room.
end_earlier_drains() {
  for other in $(api get nodes -o "jsonpath={range .items[*]}{.metadata.name} $state_fields{\"\\n\"}{end}" |
    awk -v back="$version|True|true|yes" '$2 == back { print $1 }'); do
    end_drain "$other"
  done
}

drain() {
  state=$(describe)
  case $state in '' | "$version|"*) return ;; esac
  [ -z "$(api get node -l node-role.kubernetes.io/etcd --field-selector "metadata.name=$node" -o name)" ] || keep_quorum
  # A lone node's pods have nowhere to go.
  [ "$(api get nodes -o name | wc -l)" -gt 1 ] || return 0
  end_earlier_drains
  case $state in *'||') api annotate node "$node" "$mark=yes" ;; esac
  evict_managed_pods || [ "$force" = true ] || { uncordon && drain_failed; }
}

# Without the mark of a drain, no update takes the cordon for its own.
begin_maintenance() {
  state=$(describe)
  [ -n "$state" ] || fail "Kubernetes has no such Node. Run 'k3span repair $node'."
  api annotate --overwrite node "$node" "$maintenance=yes" "$mark-"
  evict_managed_pods && return
  case $state in *'||') end_maintenance ;; esac
  drain_failed
}

end_maintenance() {
  api uncordon "$node" && api annotate node "$node" "$maintenance-" "$mark-"
}

# Nothing would make a pod without a controller again, so it stays where the node comes back.
# A drain can leave out pods only by a label.
evict_managed_pods() {
  [ "$returns" = true ] || { evict_pods "$force"; return; }
  unmanaged=$(api get pods -A --field-selector "spec.nodeName=$node" \
    -o 'jsonpath={range .items[*]}{.metadata.namespace} {.metadata.name} {.metadata.ownerReferences[?(@.controller==true)].kind}{"\n"}{end}') || exit
  label_unmanaged k3span.io/stays=yes || fail "its pods could not be labelled. Try again."
  evicted=0
  evict_pods "$force" '!k3span.io/stays' || evicted=$?
  label_unmanaged k3span.io/stays- || :
  return $evicted
}

label_unmanaged() {
  echo "$unmanaged" | while read -r namespace pod controller; do
    [ -z "$pod" ] || [ -n "$controller" ] ||
      kube label pods -n "$namespace" --field-selector "metadata.name=$pod" --overwrite "$1" >/dev/null || exit
  done
}

heartbeat() {
  api get lease -n kube-node-lease "$node" --ignore-not-found -o 'jsonpath={.spec.renewTime}'
}

await_ready() {
  deadline=$(($(date +%s) + ready_limit))
  # A Node stays Ready for a while after its kubelet has gone, so that must show a sign of life:
  # an answer or, where the server cannot reach it, a new heartbeat.
  first=$(heartbeat)
  until state=$(describe) && [ "${state%|*|*}" = "$version|True" ] &&
    { [ -z "${boot-}" ] || [ "$(ask node "$node" -o 'jsonpath={.status.nodeInfo.bootID}')" = "$boot" ]; } &&
    { ask --raw "/api/v1/nodes/$node/proxy/healthz" >/dev/null || [ "$(heartbeat)" != "$first" ]; }; do
    [ "$(date +%s)" -lt $deadline ] ||
      fail "is not Ready with k3s $version after ${ready_limit}s (it reports '${state%%|*}'), and stays cordoned. See its journal, then run this again."
    sleep 1
  done
}

delete_node() {
  log=$(kube delete node -l "$selector" --field-selector "metadata.name=$node" --timeout "${ready_limit}s" 2>&1) ||
    fail "could not be taken out of the cluster. Check that most servers run: $log"
}

undo_removal() {
  members=$(api get nodes -o 'jsonpath={range .items[*]}{.metadata.name}|{.spec.unschedulable}|{.metadata.annotations.etcd\.k3s\.cattle\.io/remove}{"\n"}{end}')
  missing='' drained='' retired=''
  for node in $targets; do
    state=$(echo "$members" | grep "^$node|") || :
    if ! grep -qsxF "$node" "$notes/leaving"; then
      [ -n "$state" ] || missing="$missing $node"
    elif [ "$state" = "$node|true|" ]; then
      [ "$dry_run" = true ] || { api uncordon "$node" && sed -i "/^$node\$/d" "$notes/leaving"; }
      drained="$drained $node"
    elif [ "$state" != "$node||" ]; then
      retired="$retired $node"
    fi
  done
  result missing "${missing# }"
  result drained "${drained# }"
  result retired "${retired# }"
}

node=${target:-$server}
case $1 in
  look) log=$(kube --request-timeout 10s get --raw /readyz 2>&1) || fail "its API is not ready: $(echo "$log" | tail -n1)" ;;
  drain) drain ;;
  begin-maintenance) begin_maintenance ;;
  end-maintenance) end_maintenance ;;
  await) await_ready ;;
  resume)
    await_ready
    uncordon
    ;;
  force-remove) if ask --raw "/api/v1/nodes/$node/proxy/healthz" >/dev/null; then evict_pods true || :; else delete_node; fi ;;
  undo-removal) undo_removal ;;
  delete-node) delete_node ;;
  renew-node)
    delete_node
    # If this fails, the kubelet makes a Node itself.
    printf %s "$successor" | kube create -f - >/dev/null 2>&1 || :
    ;;
  delete-if-dead) is_alive "$node" || { sleep 12 && is_alive "$node"; } || delete_node ;;
esac
