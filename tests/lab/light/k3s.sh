#!/bin/sh
# A light host's k3s: its version, and the kubectl calls of the roster, a drain and `status`.
# A Node is a file of one line, and one in .states with "VERSION|READY|CORDONED|DRAINED".
set -eu
if [ "$1" = --version ]; then
  read -r version <"$LIGHT_DISK/version"
  echo "k3s version $version (light)"
  exit
fi

[ "$*" != "kubectl version --client" ] || exit 0
# The kubelet's health.
[ "$2" != -s ] || exec test -f "$LIGHT_DISK/active"

read -r cluster _ </etc/rancher/k3s/k3span/owner
cd "/var/lib/light/clusters/$cluster"
shift
while [ "${1#--}" != "$1" ]; do shift 2; done

set_state() {
  IFS='|' read -r version ready cordoned drained <".states/$1"
  echo "$version|$ready|${2:-$cordoned}|${3:-$drained}" | sed 's/|no/|/g' >".states/.$1"
  mv ".states/.$1" ".states/$1"
}

each_state() {
  (cd .states && grep -H '' -- *) | sed "s/\([^:]*\):\(\([^|]*\).*\)/$1/"
}

case $* in
  "get nodes -o json")
    status='"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kubeletVersion": "\3"}'
    echo "{\"items\": [$(each_state "{\"metadata\": {\"name\": \"\\1\"}, \"spec\": {}, \"status\": {$status}}" | paste -sd,)]}"
    ;;
  "get nodes -o name") each_state 'node\/\1' ;;
  "get nodes -o jsonpath="*kubeletVersion*) each_state '\1 \2' ;;
  "get node "*kubeletVersion*) [ ! -f ".states/$3" ] || cat ".states/$3" ;;
  "get node -l node-role.kubernetes.io/etcd "* | "get lease "* | "get --raw "*/proxy/healthz) ;;
  "annotate node "*" k3span.io/drained=yes") set_state "$3" '' yes ;;
  "annotate node "*" k3span.io/drained-") set_state "$3" '' no ;;
  "drain "*) set_state "$2" true ;;
  "uncordon "*) set_state "$2" no ;;
  "get nodes -l k3span.io/cluster="*" -o json")
    echo "{\"items\": [$(cat ./* | sed 's/\([^|]*\).*/{"metadata": {"name": "\1"}}/' | paste -sd,)]}"
    ;;
  "get persistentvolumes -o json" | "get pods "*" -o json") echo '{"items": []}' ;;
  "get nodes -l k3span.io/cluster="*) cat ./* ;;
  "annotate --overwrite node "*" k3span.io/applied="*) echo "$4|True||${5#*=}" >"$4" ;;
  "delete node "*) rm -f "$3" ".states/$3" ;;
  "get --raw /readyz" | "get pods "* | "get node "*.spec.taints* | "label "* | "taint "* | "cordon "*) ;;
  *)
    echo "A light host has no 'kubectl $*'." >&2
    exit 1
    ;;
esac
