#!/bin/sh
# A backup is a .tar.gz of `token`, `version`, and either etcd's `snapshot` or SQLite's `db/`.
# save: prints one, in base64. before-upgrade: keeps one on the server, once for each $version.
# restore: makes this server the only one, with the data of the backup at $upload or else its own.
# Data: those of host.sh and service.sh, upload.
. ./prelude.sh
. ./init.sh

db=$data_dir/server/db
mkdir -p "$data_dir/server"
work=$(mktemp -d "$data_dir/server/k3span.XXXXXX")
trap 'rm -rf "$work" "${upload:-$work}"' EXIT

pack() {
  mkdir "$work/parts" "$work/new"
  if [ -d "$db/etcd" ]; then
    log=$(k3s etcd-snapshot save --data-dir "$data_dir" --name k3span --etcd-snapshot-dir "$work/new" \
      --etcd-snapshot-compress=false --etcd-s3=false 2>&1) ||
      fail "k3s could not take a snapshot: $(echo "$log" | tail -n3)"
    find "$work/new" -type f -name 'k3span-*' -exec mv {} "$work/parts/snapshot" \;
    [ -s "$work/parts/snapshot" ] || fail "k3s left no snapshot in $work/new."
  else
    [ -f "$db/state.db" ] || fail "has no datastore of its own in $db. Back up an external one with its own tools."
    # SQLite's files only agree with each other while k3s is stopped. Pods keep running.
    svc stop
    cp -a "$db" "$work/parts/db" || copied=no
    svc start
    deadline=$(($(date +%s) + time_limit))
    until is_active; do
      [ "$(date +%s)" -lt $deadline ] || fail "k3s did not start again. See 'k3span logs $node'."
      sleep 1
    done
    [ -z "${copied-}" ] || fail "could not copy $db. Free some disk."
  fi
  cp "$data_dir/server/token" "$notes/version" "$work/parts/"
  tar -czf "$work/backup.tar.gz" -C "$work/parts" .
}

restore() {
  set -- --cluster-reset --etcd-s3=false
  if [ -n "$upload" ]; then
    tar -xzf "$upload" -C "$work"
    if [ -d "$work/db" ]; then
      mv "$work/db" "$db"
      cp "$work/token" "$data_dir/server/token"
      return
    fi
    set -- "$@" --cluster-reset-restore-path "$work/snapshot"
  elif [ ! -d "$db/etcd" ]; then
    fail "has no etcd data to recover from. Give a backup, or leave this server out."
  fi
  printf %s "$config" >"$work/config.yaml"
  rm -f "$db/reset-flag"
  log=$(timeout "$time_limit" k3s server --config "$work/config.yaml" "$@" 2>&1 9<&-) ||
    fail "k3s could not reset etcd: $(echo "$log" | tail -n5)"
  cp "$work/token" "$data_dir/server/token" 2>/dev/null || :
  # The reset put this stack's agent token in it. k3s exits on a copy that is newer than the datastore's.
  rm -f "$data_dir/server/cred/passwd"
}

case $1 in
  save)
    pack
    base64 -w4096 "$work/backup.tar.gz" | sed 's/^/k3span-result part=/'
    ;;
  before-upgrade)
    kept=$data_dir/server/before-$version.tar.gz
    [ -f "$kept" ] || { pack && mv "$work/backup.tar.gz" "$kept"; }
    ;;
  restore) restore ;;
esac
