#!/bin/sh
# Installs the hosts' root file system in the folder $1.
set -eu
umask 022
root=$1
lab=/usr/lib/k3span-lab

system=systemd,systemd-sysv,dbus,openssh-server,sudo,curl,wget,ca-certificates,kmod,procps,zstd
network=iproute2,iptables,nftables
cluster=containerd,runc,containernetworking-plugins,busybox-static,etcd-server,etcd-client
chmod 755 "$root"
debootstrap --variant=minbase --include="$system,$network,$cluster" bookworm "$root" \
  ${K3SPAN_LAB_DEBIAN_MIRROR:+"$K3SPAN_LAB_DEBIAN_MIRROR"}

inside() {
  env -i PATH=/usr/sbin:/usr/bin chroot "$root" "$@"
}

# A fresh host has no container tools on its PATH: k3s brings its own.
mkdir -p "$root$lab/bin" "$root$lab/kubernetes"
mv "$root"/usr/bin/containerd* "$root/usr/bin/ctr" "$root"/usr/bin/etcd* "$root/usr/sbin/runc" \
  "$root$lab/bin/"
inside systemctl disable containerd etcd
rm -rf "$root/etc/containerd" "$root/etc/cni" "$root/var/lib/etcd" \
  "$root"/lib/systemd/system/containerd.service "$root"/lib/systemd/system/etcd*.service

# These would change the machine's kernel, or spend its time for nothing.
inside systemctl mask systemd-sysctl.service systemd-modules-load.service systemd-binfmt.service \
  systemd-pstore.service console-getty.service apt-daily.timer apt-daily-upgrade.timer \
  dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer

inside useradd --create-home --shell /bin/bash --password '*' lab
echo 'lab ALL=(ALL) NOPASSWD:ALL' >"$root/etc/sudoers.d/lab"
chmod 440 "$root/etc/sudoers.d/lab"

inside sh -s "$lab" <"$(dirname "$0")/build-images.sh"

rm -rf "$root"/etc/ssh/ssh_host_* "$root/var/lib/dbus/machine-id" "$root/var/log/journal/"* \
  "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*_*
