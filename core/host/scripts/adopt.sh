#!/bin/sh
# claim: makes the host a node's, with its k3s left as it is. unclaim: gives it up again, running.
# Data: owner, service, data_dir; for claim version, addresses, and the drop-in $unit with its $environment.
. ./prelude.sh
. ./uninstall.sh
. ./take-over.sh

# What someone put beside k3s's own files, and so outlasts an uninstall.
list_if_theirs() {
  case ${1##*/} in
    '' | config.yaml | config.yaml.d | k3s.yaml | k3span) ;;
    ccm.yaml | coredns.yaml | local-storage.yaml | metrics-server | rolebindings.yaml | runtimes.yaml | traefik.yaml) ;;
    *) case $1 in /etc/rancher/k3s/* | */server/manifests/* | */agent/images/*) printf '%s\n' "$1" "${1%/*}" ;; esac ;;
  esac
}

# The files that an earlier stack put here stay, as the new one does not know them.
forget_runs() (
  cd "$notes"
  rm -rf adopted admitted cluster-settings config.yaml environment.good era files files.good fingerprint folders \
    leaving no-metrics own-registries registries.yaml retired-tokens vip
)

claim() {
  (umask 022 && mkdir -p /etc/rancher/k3s)
  mkdir -p "$notes"
  forget_runs
  [ -f "$notes/before" ] || { echo none && each_k3s_path list_if_theirs; } >"$notes/before"
  mkdir "$notes/adopted"
  printf %s "$unit" >"$notes/adopted/unit"
  printf %s "$environment" >"$notes/adopted/environment"
  sum_of_setup >"$notes/adopted/sum"
  echo "$addresses" >"$notes/address"
  echo "$version" >"$notes/version"
  echo "$owner" >"$notes/owner"
}

# k3s would put the label back at its next start. A key whose list is empty then goes too.
drop_owner_label() {
  config=/etc/rancher/k3s/config.yaml
  grep -qs '^  - "k3span.io/cluster=' $config || return 0
  awk '/^node-label:$/ { held = $0; next } /^  - "k3span.io\/cluster=/ { next }
    held && /^  - / { print held } { held = ""; print }' $config >$config.new
  mv $config.new $config
}

# What k3s's service reads at its start stays, and so do the originals.
unclaim() {
  drop_owner_label
  forget_runs
  rm -rf "$notes/address" "$notes/before" "$notes/network-checked" "$notes/version" /var/lib/k3span/v1 /var/cache/k3span "$notes/owner"
  rmdir "$notes" /var/lib/k3span 2>/dev/null || :
}

case $1 in
  claim) claim ;;
  unclaim) [ "$(cat "$notes/owner" 2>/dev/null)" != "$owner" ] || unclaim ;;
esac
