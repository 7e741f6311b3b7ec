# The host's package manager: apt, dnf, zypper or apk.
# Data: time_limit.

package_manager() {
  for program in apt-get dnf zypper apk; do
    ! has $program || { echo "${program%-get}" && return; }
  done
}

limited() {
  timeout "$time_limit" "$@"
}

# needrestart would restart k3s, and dpkg would ask about each config file that was edited.
apt_get() {
  DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l limited apt-get -o DPkg::Lock::Timeout=120 -o Dpkg::Options::=--force-confold "$@"
}

# Runs the function $1_MANAGER with the other arguments, and leaves its account in $log.
# shellcheck disable=SC2034
with_manager() {
  log=$(
    umask 022
    # A service that a package starts must hold neither the lock nor the connection.
    exec 2>&1 9<&- </dev/null
    manager=$(package_manager)
    [ -n "$manager" ] || { echo "It has none of apt, dnf, zypper and apk." && exit 1; }
    verb=$1
    shift
    "${verb}_$manager" "$@"
  )
}

# One repository that is down need not be the one that has them.
install_apt() { limited apt-get update -qq || :; apt_get install -y -qq "$@"; }
install_dnf() { limited dnf install -y -q "$@"; }
install_zypper() { limited zypper -n install "$@"; }
install_apk() { limited apk add -U "$@"; }

is_installed_apt() { dpkg-query -W -f '${Status}' "$1" | grep -q ' installed$'; }
is_installed_dnf() { rpm -q --whatprovides "$1"; }
is_installed_zypper() { is_installed_dnf "$1"; }
is_installed_apk() { apk info -e "$1"; }

update_apt() { limited apt-get update -qq -o APT::Update::Error-Mode=any && apt_get -y -qq --with-new-pkgs upgrade; }
update_dnf() { limited dnf -y -q upgrade; }
# 102 asks for a reboot, and 103 for another run, as zypper has updated itself.
update_zypper() { limited zypper -n update || case $? in 102) ;; 103) limited zypper -n update || [ $? = 102 ] ;; *) return 1 ;; esac; }
update_apk() { limited apk -U upgrade; }

needs_reboot() {
  [ ! -e /run/reboot-required ] || return 0
  case $(package_manager) in
    apk) [ -d /lib/modules ] && [ ! -d "/lib/modules/$(uname -r)" ] ;;
    zypper) [ "$(timeout 30 zypper needs-rebooting >/dev/null 2>&1 || echo $?)" = 102 ] ;;
    # Its status is also 1 where the plugin is missing.
    dnf) timeout 30 dnf -C needs-restarting -r 2>/dev/null | grep -q 'Reboot is required' || has_newer_kernel ;;
    *) has_newer_kernel ;;
  esac
}

# Plain Debian leaves no note of one. Only kernels of the running one's flavour count.
has_newer_kernel() {
  running=$(uname -r)
  [ -e "/boot/vmlinuz-$running" ] &&
    [ "$(find /boot -maxdepth 1 -name "vmlinuz-[0-9]*${running##*[-.]}" | sort -V | tail -n1)" != "/boot/vmlinuz-$running" ]
}
