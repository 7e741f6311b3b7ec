#!/bin/sh
# Copies the hosts' root file system $1 to $2, and installs the packages that follow.
set -eu
umask 022
hosts_root=$1 root=$2
shift 2

inside() {
  env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive chroot "$root" "$@"
}

cp -a "$hosts_root/." "$root"
mount -t proc proc "$root/proc"
# apt inside needs this machine's way to the mirror.
mount -t tmpfs tmpfs "$root/etc/apt/apt.conf.d"
apt-config dump | grep -i '^Acquire::https\?::' >"$root/etc/apt/apt.conf.d/machine" || true
cp /etc/resolv.conf /etc/hosts "$root/etc/"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"

inside apt-get -q update
inside apt-get -q install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@"
inside apt-get clean
rm -f "$root/usr/sbin/policy-rc.d" "$root"/var/lib/apt/lists/*_*
