#!/bin/sh
# Makes the bootable image $4/debian-12.qcow2 from the guest's root $1, its own files $2,
# Kubernetes' programs $3 and any that k3s bundles, $5. Runs in a mount namespace of its own, and
# needs no loop device.
set -eu
umask 022
base=$1 files=$2 kubernetes=$3 bundled=$5
cd "$4"

mkdir upper work root
mount -t overlay overlay -o "lowerdir=$base,upperdir=$PWD/upper,workdir=$PWD/work" root
cp -R "$files/." root/
cp "$kubernetes"/kubelet* "$kubernetes/kube-proxy" "$kubernetes/kubectl" \
  root/usr/lib/k3span-lab/kubernetes/
[ -z "$bundled" ] || cp -R "$bundled" root/usr/lib/k3span-lab/bundled
echo 'LABEL=root / ext4 defaults 0 1' >root/etc/fstab
echo '127.0.0.1 localhost' >root/etc/hosts
# Only resolvconf hands on the name servers of a fixed address.
ln -sf ../run/resolvconf/resolv.conf root/etc/resolv.conf
: >root/etc/machine-id
# Unlike the hosts, a guest has a kernel of its own to set up.
rm root/etc/systemd/system/systemd-sysctl.service root/etc/systemd/system/systemd-modules-load.service

# The boot loader and the kernel are on a FAT partition. The root comes last, so that it can grow.
mib=1048576
truncate -s 2G disk.raw
printf 'start=1MiB, size=127MiB, type=e, bootable\nstart=128MiB, type=83\n' | sfdisk -q disk.raw
dd if=/usr/lib/syslinux/mbr/mbr.bin of=disk.raw conv=notrunc status=none
mkfs.vfat -F 16 -h 2048 --offset 2048 disk.raw $((127 * 1024))
cat >syslinux.cfg <<CONFIG
default linux
label linux
  kernel vmlinuz
  append initrd=initrd root=LABEL=root rw console=ttyS0 quiet mitigations=off
CONFIG
mcopy -i "disk.raw@@$mib" root/boot/vmlinuz-* ::vmlinuz
mcopy -i "disk.raw@@$mib" root/boot/initrd.img-* ::initrd
mcopy -i "disk.raw@@$mib" syslinux.cfg ::
syslinux --install --offset $mib disk.raw
mkfs.ext4 -q -F -L root -d root -E offset=$((128 * mib)) disk.raw 1920M

umount root
qemu-img convert -O qcow2 disk.raw debian-12.qcow2
rm -rf upper work root disk.raw syslinux.cfg
