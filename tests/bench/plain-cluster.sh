#!/bin/sh
# A cluster by plain ssh: plain-cluster.sh serial|overlapped SERVER SERVER SERVER WORKER WORKER WORKER
# $SSH is the command that logs in, and $VERSION the release.
set -eu
order=$1 first=$2 servers="$3 $4" workers="$5 $6 $7"

# install HOST VARIABLES ARGUMENTS
install() {
  $SSH "$1" "curl -sfL https://get.k3s.io | sudo INSTALL_K3S_VERSION=$VERSION K3S_TOKEN=bench $2 sh -s - $3"
}

install_all() {
  install "$first" "$1" "server --cluster-init" &
  [ "$order" = overlapped ] || wait $!
  for host in $servers; do
    install "$host" "$1" "server --server https://$first:6443" &
    [ "$order" = overlapped ] || wait $!
  done
  for host in $workers; do
    install "$host" "$1" "agent --server https://$first:6443" &
    [ "$order" = overlapped ] || wait $!
  done
  wait
}

if [ "$order" = serial ]; then
  install_all ""
else
  install_all INSTALL_K3S_SKIP_START=true
  for host in $first $servers; do $SSH "$host" sudo systemctl start k3s; done
  for host in $workers; do $SSH "$host" sudo systemctl start k3s-agent & done
  wait
fi

$SSH "$first" sudo timeout 300 sh <<'SCRIPT'
until [ "$(k3s kubectl get nodes --no-headers | grep -cw Ready)" = 6 ]; do sleep 0.5; done
SCRIPT
