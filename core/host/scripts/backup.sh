#!/bin/sh
# A backup is a .tar.gz of `token`, `version`, `settings.yaml`, either etcd's `snapshot` or SQLite's
# `db/`, and `encryption-config.json` where Secrets are encrypted.
# save: prints one, in base64. before-upgrade: keeps one on the server, once for each $version.
# Data: those of host.sh and service.sh; unclaimed, for a server that is about to be adopted.
. ./prelude.sh
. ./datastore.sh

# An adopted server's own config.yaml may lack what its flags say.
if [ -z "${unclaimed-}" ]; then
  config=$(if [ -d "$notes/adopted" ]; then cat "$notes/config.yaml"; else cat /etc/rancher/k3s/config.yaml; fi)
  release=$(cat "$notes/version")
else
  release=$version
fi
# What all servers share, apart from a datastore's URL.
recorded_keys='cluster-cidr service-cidr cluster-dns cluster-domain disable-cloud-controller
  disable-helm-controller disable-network-policy egress-selector-mode flannel-backend
  flannel-external-ip flannel-ipv6-masq secrets-encryption secrets-encryption-provider
  embedded-registry supervisor-metrics https-listen-port'

mkdir -p "$data_dir/server"
work=$(mktemp -d "$data_dir/server/k3span.XXXXXX")
trap 'rm -rf "$work"' EXIT

is_external() {
  ! has_etcd && printf '%s\n' "$config" | grep -q '^datastore-endpoint:'
}

take_snapshot() {
  mkdir "$work/new"
  # A login's own proxy would not reach the server.
  unset https_proxy HTTPS_PROXY
  log=$(k3s etcd-snapshot save --data-dir "$data_dir" --etcd-server "$(sed -n 's/^ *server: //p' "$kubeconfig")" \
    --name k3span --etcd-snapshot-dir "$work/new" --etcd-snapshot-compress=false --etcd-s3=false 2>&1) ||
    fail "k3s could not take a snapshot: $(echo "$log" | tail -n3)"
  find "$work/new" -type f -name 'k3span-*' -exec mv {} "$work/parts/snapshot" \;
  [ -s "$work/parts/snapshot" ] || fail "k3s left no snapshot in $work/new."
}

# SQLite's files only agree with each other while nothing writes to them, so k3s pauses for the copy.
# shellcheck disable=SC2086
copy_sqlite() {
  # shellcheck disable=SC2012
  writers=$( (set +f && ls -l /proc/[0-9]*/fd) 2>/dev/null | FILE="-> $(readlink -f "$db")/state.db" awk '
    /^\/proc\// { split($0, part, "/") } index($0, ENVIRON["FILE"]) && !seen[part[3]]++ { print part[3] }')
  trap 'kill -CONT $writers 2>/dev/null || :; rm -rf "$work"' EXIT
  [ -z "$writers" ] || { kill -STOP $writers && sleep 1; }
  cp -a "$db" "$work/parts/db" || fail "could not copy $db. Free some disk."
  [ -z "$writers" ] || kill -CONT $writers
}

pack() {
  ! is_external || fail "keeps its data at datastore-endpoint. Back that up with its own tools."
  has_data || fail "has no datastore in $db. Run 'k3span repair $node'."
  mkdir "$work/parts"
  if has_etcd; then take_snapshot; else copy_sqlite; fi
  cp "$data_dir/server/token" "$work/parts/"
  echo "$release" >"$work/parts/version"
  # A key that k3s made after the cluster's first start is not in the datastore.
  key=$data_dir/server/cred/encryption-config.json
  [ ! -f "$key" ] || cp "$key" "$work/parts/"
  # The items of a list are on the lines below its key.
  printf '%s\n' "$config" | KEYS=" $recorded_keys " awk -F: '/^[a-z]/ { wanted = ENVIRON["KEYS"] ~ "[ \n]" $1 "[ \n]" } wanted' \
    >"$work/parts/settings.yaml"
  tar -czf "$work/backup.tar.gz" -C "$work/parts" .
}

before_upgrade() {
  kept=$data_dir/server/before-$version.tar.gz
  if is_external; then
    result skipped "no backup is taken before the upgrade, as the data is at datastore-endpoint"
  elif [ ! -f "$kept" ]; then
    pack
    mv "$work/backup.tar.gz" "$kept"
  fi
}

case $1 in
  save)
    pack
    base64 -w4096 "$work/backup.tar.gz" | sed 's/^/k3span-result part=/'
    ;;
  before-upgrade) before_upgrade ;;
esac
