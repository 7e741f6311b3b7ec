# What the scripts of one machine share.
# Data: domain.

# shellcheck disable=SC2034
disk=$domain.qcow2 gib=1073741824

running() {
  listed "$domain" list --name
}

stopped() {
  ! running
}
