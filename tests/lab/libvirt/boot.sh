#!/bin/sh
# Runs libvirtd, and an SSH server on the hub's loopback that leads to it, with all their files under $1.
# Runs in a mount namespace of its own, so the machine's own libvirt is neither seen nor changed.
set -eu
umask 022
dir=$1 resolver=$2 authorized_key=$3

for file in "$resolver"/*; do
  mount --bind "$file" "/etc/${file##*/}"
done
# sysfs shows the links of the network namespace that mounted it.
mount -t sysfs sysfs /sys
# Guests are always emulated, so that the lab behaves alike on machines with and without KVM.
# The cover is unreadable, or libvirt would take it for a usable device and probe QEMU at every call.
install -m 000 /dev/null "$dir/no-kvm"
[ ! -e /dev/kvm ] || mount --bind "$dir/no-kvm" /dev/kvm
mount -t tmpfs -o mode=755 tmpfs /run
for folder in /etc/libvirt /run/libvirt /var/cache/libvirt /var/lib/libvirt /var/log/libvirt; do
  mkdir -p "$folder" "$dir$folder"
  mount --bind "$dir$folder" "$folder"
done
mkdir -p /var/lib/libvirt/images

# QEMU runs as libvirt's usual account, and root's home holds the lab's key.
printf '%s\n' "root:x:0:0::$dir/home:/bin/sh" 'nobody:x:65534:65534::/:/bin/false' \
  'libvirt-qemu:x:64055:64055::/:/bin/false' >"$dir/passwd"
printf '%s\n' root:x:0: nogroup:x:65534: dip:x:30: kvm:x:64054: libvirt-qemu:x:64055: >"$dir/group"
mount --bind "$dir/passwd" /etc/passwd
mount --bind "$dir/group" /etc/group
install -D -m 600 "$authorized_key" "$dir/home/.ssh/authorized_keys"

cat >/etc/libvirt/libvirtd.conf <<CONFIG
auth_unix_ro = "none"
auth_unix_rw = "none"
unix_sock_rw_perms = "0700"
CONFIG
# Guests stay in the lab's control group, where its removal finds them.
cat >/etc/libvirt/qemu.conf <<CONFIG
security_driver = "none"
cgroup_controllers = []
namespaces = []
stdio_handler = "file"
CONFIG

# Dropbear, because installing OpenSSH's server would start one on the machine.
dropbearkey -t ed25519 -f "$dir/host_key"
dropbear -E -s -p 127.0.0.1:22 -r "$dir/host_key"
cat >"$dir/ssh" <<SCRIPT
#!/bin/sh
exec ssh -F /dev/null -o "UserKnownHostsFile=$dir/known_hosts" -o StrictHostKeyChecking=accept-new "\$@"
SCRIPT
chmod +x "$dir/ssh"
exec libvirtd
