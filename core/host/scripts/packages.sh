#!/bin/sh
# install: installs those of $packages that are missing. update: updates all that the host has.
# look: names k3s's release, and tells whether the host needs a reboot. reboot: begins one.
# Data: time_limit, proxy; packages, as "NAME" or "MANAGER:NAME".
. ./prelude.sh
. ./package-manager.sh
. ./reboot.sh

[ -z "$proxy" ] || export https_proxy="$proxy" http_proxy="$proxy"

install_missing() {
  own=$(package_manager)
  set --
  for package in $packages; do
    name=${package#"$own":}
    case $name in *:*) ;; *) with_manager is_installed "$name" || set -- "$@" "$name" ;; esac
  done
  [ $# = 0 ] || with_manager install "$@" ||
    fail "could not install $*. Check the names, and that the host reaches its repositories:
$(echo "$log" | tail -n8)"
}

case $1 in
  install) install_missing ;;
  update)
    with_manager update || fail "its packages could not be updated, and it stays cordoned. Mend that and run this again, or 'k3span uncordon $node':
$(echo "$log" | tail -n8)"
    ;;
  look)
    result version "$(k3s --version | awk 'NR == 1 { print $3 }')"
    ! needs_reboot || result needs_reboot true
    ;;
  reboot) reboot_soon ;;
esac
