# Removes whatever exists of one machine, and any base image that it was the last to need.
. ./parts.sh

delete() {
  remove_machine
  ! listed "$pool" pool-list --all --name || remove_spare_bases
}

"$1"
