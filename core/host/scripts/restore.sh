#!/bin/sh
# The steps of a restore, in their order. All but "stop" run on the first server.
# fetch: prints the bucket's answer to $request, a config of curl's, in base64.
# keys: prints the host's keys for Secrets.
# check: fails unless the server can be restored. stage: checks and keeps the backup at $upload.
# stop: stops k3s and its pods, and puts aside the data unless $keep_data.
# load: makes this server the only one, with the staged backup or else its own data.
# nodes: prints the restored Nodes. ready-nodes: gets them ready for their hosts to join again.
# Data: those of host.sh and service.sh; request, s3_ca, s3_unverified, s3_limit;
#   backup (etcd, sqlite or none), kilobytes, upload, keep_data, encryption_config;
#   deleted (names), patches (lines of "NAME SUBRESOURCE PATCH"), created (a list of Nodes), rejoining (names).
. ./prelude.sh
. ./init.sh
. ./kube.sh
. ./killall.sh
. ./datastore.sh

staged=/var/cache/k3span/restore.gz
key_file=cred/encryption-config.json

fetch() {
  has curl || fail "needs curl to reach the bucket. Install it."
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  set -- -fsS --connect-timeout 20 -m "$s3_limit" --noproxy ''
  [ "$s3_unverified" = false ] || set -- "$@" -k
  if [ -n "$s3_ca" ]; then
    # k3s takes a file, or a bundle in base64.
    { cat "$s3_ca" || echo "$s3_ca" | base64 -d; } >"$work/ca" 2>/dev/null || fail "has no file $s3_ca, which etcd-s3-endpoint-ca names."
    set -- "$@" --cacert "$work/ca"
  fi
  printf '%s\n' "$request" |
    { curl -q "$@" -K- 2>"$work/log" || touch "$work/failed"; } | base64 -w4096 | sed 's/^/k3span-result part=/'
  [ ! -e "$work/failed" ] || fail "could not read the bucket. Check the etcd-s3 settings: $(head -n1 "$work/log")"
}

# Also those that an earlier attempt has put aside.
keys() {
  find "$data_dir/server" -maxdepth 3 -path "*/$key_file" 2>/dev/null | while read -r file; do
    result key "$(base64 -w0 "$file")"
  done
}

check() {
  has curl || fail "needs curl for a restore. Install it."
  if [ "$backup" = none ]; then
    # A reset would leave k3s with an empty etcd, which it prefers to SQLite from then on.
    has_etcd || fail "has no etcd data to recover from. Give a backup, or leave this server out with --without."
  elif [ -d "$data_dir" ]; then
    # k3s copies a snapshot into its database.
    free=$(df -Pk "$data_dir" | awk 'NR == 2 { print $4 }')
    [ "$free" -gt $((kilobytes * 2)) ] || fail "has $free KB free in $data_dir, and the backup needs $((kilobytes * 2)). Make room."
  fi
}

stage() {
  trap 'rm -f "$upload"' EXIT
  mkdir -p "${staged%/*}"
  { gzip -t <"$upload" && cp "$upload" $staged; } 2>/dev/null ||
    { rm -f $staged && fail "the backup did not arrive whole. Check the host's free disk, and try again."; }
}

stop_node() {
  [ -f "$notes/owner" ] || return 0
  kill_all
  svc disable
  rm -f "$notes/retired-tokens"
  [ "$keep_data" = false ] || return 0
  # The backup may have other certificate authorities, which all of these would contradict.
  find "$data_dir/agent" "$data_dir/agent/etc" -maxdepth 1 \( -name '*.crt' -o -name '*.key' -o -name '*.kubeconfig' -o -name '*load-balancer.json' \) -delete 2>/dev/null || :
  aside=$data_dir/server/before-restore-$(date +%s)
  for part in db tls cred token; do
    [ ! -e "$data_dir/server/$part" ] || { mkdir -p "$aside" && mv "$data_dir/server/$part" "$aside/"; }
  done
}

reset_etcd() {
  printf %s "$config" >"$work/config.yaml"
  rm -f "$db/reset-flag"
  # With etcd-s3, k3s would look for the snapshot in the bucket.
  log=$(timeout "$time_limit" k3s server --config "$work/config.yaml" --cluster-reset --etcd-s3=false "$@" 2>&1 9<&-) ||
    case $? in
      124) fail "k3s had not reset etcd after ${time_limit}s. Raise timeouts.start, and restore again." ;;
      *) fail "k3s could not reset etcd: $(echo "$log" | tail -n5)" ;;
    esac
  # The reset put this stack's agent token in it. k3s exits on a copy that is newer than the datastore's.
  rm -f "$data_dir/server/cred/passwd"
}

load() {
  mkdir -p "$data_dir/server/cred"
  work=$(mktemp -d "$data_dir/server/k3span.XXXXXX")
  trap 'rm -rf "$work" $staged' EXIT
  if [ -n "$encryption_config" ]; then
    # So old that k3s takes the datastore's copy, if that has one.
    printf %s "$encryption_config" >"$data_dir/server/$key_file"
    touch -t 200001010000 "$data_dir/server/$key_file"
  fi
  case $backup in
    none) check && reset_etcd ;;
    etcd)
      gunzip <$staged >"$work/snapshot" || fail "could not unpack the backup in $data_dir. Make room, and restore again."
      reset_etcd --cluster-reset-restore-path "$work/snapshot"
      ;;
    sqlite)
      tar -xzf $staged -C "$work" || fail "could not unpack the backup in $data_dir. Make room, and restore again."
      mv "$work/db" "$work/token" "$data_dir/server/"
      ;;
  esac
}

# shellcheck disable=SC2086
ready_nodes() {
  [ -z "$deleted" ] || api delete node $deleted --ignore-not-found --timeout "${time_limit}s"
  [ -z "$created" ] || printf %s "$created" | kube create -f -
  echo "$patches" | while read -r name part patch; do
    case $part in
      main) api patch node "$name" --type merge -p "$patch" ;;
      status) api patch node "$name" --subresource status -p "$patch" ;;
    esac
  done
  # The backup may be of a cluster whose nodes had other passwords.
  # shellcheck disable=SC2046
  api delete secret -n kube-system --ignore-not-found $(printf '%s.node-password.k3s ' $deleted $rejoining)
}

case $1 in
  fetch) fetch ;;
  keys) keys ;;
  check) check ;;
  stage) stage ;;
  stop) stop_node ;;
  load) load ;;
  nodes) nodes=$(api get nodes -o json) && result nodes "$(printf %s "$nodes" | base64 -w0)" ;;
  ready-nodes) ready_nodes >/dev/null ;;
esac
