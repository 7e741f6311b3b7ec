# Takes k3s off the host, and only k3s. Its own uninstaller deletes whole folders, with the files
# that were there before and the disks that are mounted there, so it never gets to see them.
# Data: service, data_dir, time_limit.
. ./killall.sh

# Runs $1 on each path that k3s may have made, a folder's entries before the folder.
each_k3s_path() (
  visit "$1" "$data_dir" "agent/images/* agent/etc/containerd/* agent/etc/* agent/* server/manifests/* server/*
    data/.lock data/cni data/current data/previous data/$(printf '[0-9a-f]%.0s' $(seq 64))* storage/pvc-*
    agent/ server/ data/ storage/"
  visit "$1" /var/lib/kubelet '*'
  visit "$1" /etc/rancher/k3s '* .[!.]*'
)

# Runs $1 on what matches the patterns $3 in the folder $2, and sets $root to that folder's real path.
visit() {
  cd -P "$2" 2>/dev/null || return 0
  root=$PWD
  set +f
  for entry in $3; do
    if [ -e "$entry" ] || [ -L "$entry" ]; then "$1" "$root/$entry"; fi
  done
  "$1" "$root/"
}

# A host without the list of what it had is judged by the files' dates of birth.
was_there() {
  if [ -n "$before" ]; then
    printf '%s\n' "$before" | grep -qxF "$1"
  else
    born=$(stat -c %W "$1") && [ "$born" -gt 0 ] && [ "$born" -lt "$claimed" ]
  fi 2>/dev/null
}

# Says whether $1 is inside a mount under $root, and whether it is above one.
place_among_mounts() {
  printf '%s\n' "$mounts" | while read -r mount; do
    case $mount in "$root"/*) case $1/ in "$mount"/*) echo inside ;; esac ;; esac
    case $mount in "$1"/*) echo above ;; esac
  done
}

delete_unless_mounted() {
  case $(place_among_mounts "$1") in
    *inside*) ;;
    above*) for child in "$1"/*; do delete_unless_mounted "$child"; done ;;
    *) rm -rf "$1" ;;
  esac
}

delete_if_ours() {
  ! was_there "$1" || return 0
  case $1 in
    */) rmdir "$1" 2>/dev/null || : ;;
    # What a link leads to is as a mounted disk.
    *) [ "$(readlink -f "${1%/*}")" != "${1%/*}" ] || [ "$1" = "$root/k3span" ] || delete_unless_mounted "$1" ;;
  esac
}

remove_k3s() {
  before=$(cat "$notes/before" 2>/dev/null) || :
  claimed=$(stat -c %W "$notes")
  if uninstaller=$(command -v "$service-uninstall.sh"); then
    # This puts k3s's own back in the place of guard.sh's.
    [ ! -f "$notes/uninstaller" ] || mv "$notes/uninstaller" "$uninstaller"
    kill_all
    # shellcheck disable=SC2016
    log=$(run_k3s_script timeout "$time_limit" unshare -m sh -ec 'mount --make-rprivate /
      for folder; do [ ! -d "$folder" ] || mount -t tmpfs empty "$folder"; done; exec "$0"' \
      "$uninstaller" "$data_dir" /var/lib/rancher/k3s /var/lib/kubelet /etc/rancher/k3s) || [ ! -f "$uninstaller" ] ||
      fail "$uninstaller failed. Mend that, and try again: $(echo "$log" | tail -n8)"
  fi
  mounts=$(printf %b "$(cut -d' ' -f2 /proc/mounts | sed 's/\\/\\0/g')")
  each_k3s_path delete_if_ours
  # k3span's has passwords in it, and may have taken another's place.
  [ ! -f "$notes/own-registries" ] || rm -f /etc/rancher/k3s/registries.yaml
  [ ! -f "$notes/registries.before" ] || mv "$notes/registries.before" /etc/rancher/k3s/registries.yaml
}
