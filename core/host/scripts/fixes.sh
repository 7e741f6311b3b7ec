#!/bin/sh
# apply: mends what the preflight would find, where a script can, and reboots if that takes one.
# look: names this boot, and the host's owner.
# Data: those of host.sh and host-checks.sh.
. ./prelude.sh
. ./host-checks.sh
. ./package-manager.sh
. ./reboot.sh

# $1: its name on Debian, $2: on Fedora. Leaves the package manager's account in $log.
install_package() {
  if has apt-get; then with_manager install "$1"; else with_manager install "$2"; fi
}

require_package() {
  install_package "$@" || fail "could not install $1. Install it yourself: $(echo "$log" | tail -n5)"
}

# What else stays broken is left for the preflight to report.
apply() {
  has curl || has wget || require_package curl curl
  has ip || require_package iproute2 iproute
  has_overlay_module || install_package "linux-modules-extra-$(uname -r)" kernel-modules-extra || :
  problems=
  check_clock
  if [ -n "$problems" ] && timedatectl set-ntp true 2>/dev/null; then sleep 20; fi

  has_memory_cgroup && return
  for file in /boot/firmware/cmdline.txt /boot/cmdline.txt; do
    [ -f $file ] || continue
    # Once only, so that a kernel that ignores the words is not rebooted again and again.
    grep -q cgroup_enable=memory $file && return
    cp $file $file.before-k3span
    sed -i '1s/[[:space:]]*$/ cgroup_memory=1 cgroup_enable=memory/' $file
    reboot_soon
    return
  done
}

if [ "$1" = look ]; then
  result boot "$boot"
  result owner "$(cat "$notes/owner" 2>/dev/null)"
else
  apply
fi
