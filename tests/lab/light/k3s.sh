#!/bin/sh
# A light host's k3s: its version, and the kubectl calls of the roster. A Node is a file of one line.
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
case $* in
  "get nodes -l k3span.io/cluster="*" -o json")
    echo "{\"items\": [$(cat ./* | sed 's/\([^|]*\).*/{"metadata": {"name": "\1"}}/' | paste -sd,)]}"
    ;;
  "get persistentvolumes -o json" | "get pods "*" -o json") echo '{"items": []}' ;;
  "get nodes -l k3span.io/cluster="*) cat ./* ;;
  "annotate --overwrite node "*" k3span.io/applied="*) echo "$4|True||${5#*=}" >"$4" ;;
  "delete node "*) rm -f "$3" ;;
  "get --raw /readyz" | "get pods "* | "get node "*.spec.taints* | "label "* | "taint "* | "cordon "* | "uncordon "* | "drain "*) ;;
  *)
    echo "A light host has no 'kubectl $*'." >&2
    exit 1
    ;;
esac
