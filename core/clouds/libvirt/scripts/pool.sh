# The cluster's own storage pool: a folder on the hypervisor.
# Data: pool.
. ./common.sh

delete() {
  listed "$pool" pool-list --all --name || return 0
  if listed "$pool" pool-list --name; then
    left=$(must vol-list --pool "$pool")
    [ -z "$left" ] || fail "it holds volumes that are not the cluster's. Move or delete them: $left"
    must pool-destroy "$pool"
  fi
  # Building first makes sure of a folder to delete, whatever an earlier run got to.
  try pool-build "$pool" && must pool-delete "$pool"
  must pool-undefine "$pool"
}

create() {
  if ! listed "$pool" pool-list --all --name; then
    undo=delete
    must pool-define-as "$pool" dir --target "/var/lib/libvirt/images/$pool"
  fi
  listed "$pool" pool-list --name || must pool-start "$pool" --build
  must pool-autostart "$pool"
}

"$1"
