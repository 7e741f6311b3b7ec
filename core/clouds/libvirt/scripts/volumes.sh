# Volumes, and the base images that disks share. An empty volume beside a whole base says whether
# the stack wants it (NAME.keep), or has given it up while disks may still need it (NAME.spare).
# Data: pool, images (how the names of the cluster's own bases start).

volume_names() {
  table=$(must vol-list --pool "$pool") || exit 1
  printf '%s\n' "$table" | sed 's/^ *//; s| */.*||'
}

has_volume() {
  listed "$1" vol-list --pool "$pool"
}

require_pool() {
  listed "$pool" pool-list --name ||
    fail "the storage pool $pool is missing or inactive. Start it, or leave out 'pool'."
}

# Another machine's removal may get there first.
remove_volume() {
  has_volume "$1" || return 0
  try vol-delete --pool "$pool" --vol "$1" || ! has_volume "$1" || fail "could not delete the volume $1."
}

# Sends the local file $2 through libvirt's connection, as the new volume $1.
upload() {
  must vol-create-as --pool "$pool" --name "$1" --capacity "$(($(wc -c <"$2")))" --allocation 0 --format raw
  virsh_within 3600 vol-upload --pool "$pool" --vol "$1" --file "$2" || fail "could not upload the volume $1."
}

backs_a_disk() {
  volumes=$(volume_names) || exit 1
  while read -r volume; do
    [ -n "$volume" ] || continue
    description=$(try vol-dumpxml --pool "$pool" --vol "$volume" 2>&1) || ! has_volume "$volume" ||
      fail "could not tell whether the volume $volume needs $1: $description"
    case $description in *"<backingStore>"*"/$1</path>"*) return 0 ;; esac
  done <<VOLUMES
$volumes
VOLUMES
  return 1
}

remove_spare_bases() {
  all=$(volume_names) || exit 1
  for spare in $(printf '%s\n' "$all" | sed -n "s/^\($images-[0-9a-f]*\.qcow2\)\.spare$/\1/p"); do
    if ! has_volume "$spare.keep" && ! backs_a_disk "$spare"; then
      remove_volume "$spare"
      remove_volume "$spare.spare"
    fi
  done
}
