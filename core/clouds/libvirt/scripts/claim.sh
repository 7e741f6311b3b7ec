# delete: removes whatever exists of one machine, and any base image that it was the last to need.
# look: tells whether its domain is gone, which a refresh cannot.
. ./parts.sh

delete() {
  remove_machine
  ! listed "$pool" pool-list --all --name || remove_spare_bases
}

look() {
  listed "$domain" list --all --name || echo "k3span-result gone=true"
}

"$1"
