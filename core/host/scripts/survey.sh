#!/bin/sh
# look: gives all that decides how a k3s runs here, whoever installed it. It changes nothing.
# Data: config_file, data_dir.
. ./prelude.sh
. ./datastore.sh

give() {
  [ ! -s "$2" ] || result "$1" "$(base64 <"$2" | tr -d '\n')"
}

[ ! -x /sbin/openrc-run ] || fail "runs OpenRC, and k3span can adopt only a k3s under systemd."
for service in k3s k3s-agent none; do
  ! systemctl -q is-active $service || break
done
[ "$service" != none ] || fail "runs no service named k3s or k3s-agent. Start it, or install it under that name."
{ has "$service-uninstall.sh" && has k3s-killall.sh; } ||
  fail "lacks the scripts that k3s's installer leaves, and could never be cleaned. Run the installer there with its present settings."

result service "$service"
result binary "$(command -v k3s)"
result version "$(k3s --version | awk 'NR == 1 { print $3 }')"
result unit "$(systemctl cat "$service" | base64 | tr -d '\n')"
systemctl show -p EnvironmentFiles "$service" | sed 's/^EnvironmentFiles=//; s/ (ignore_errors=.*//' |
  while read -r file; do give environment "$file"; done
give config "$config_file"
find "$config_file.d/" -maxdepth 1 ! -type d \( -iname '*.yaml' -o -iname '*.yml' \) 2>/dev/null | sort |
  while read -r file; do give config "$file"; done

give owner "$notes/owner"
give password /etc/rancher/node/password
give certificate "$data_dir/agent/client-kubelet.crt"
give authority "$data_dir/agent/server-ca.crt"
give token "$data_dir/server/token"
give agent_token "$data_dir/server/agent-token"
! has_etcd || result etcd true
