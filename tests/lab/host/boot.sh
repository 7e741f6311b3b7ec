#!/bin/sh
# Boots one host. Runs in a mount namespace of its own, so its mounts end with it.
set -eu
umask 022
name=$1 dir=$2 base=$3 kubernetes=$4 bundled=$5 network_namespace=$6

mount -t overlay overlay -o "lowerdir=$base,upperdir=$dir/upper,workdir=$dir/work" "$dir/root"
mkdir -p /run/systemd/nspawn
mount -t tmpfs tmpfs /run/systemd/nspawn

export SYSTEMD_SECCOMP=0 SYSTEMD_NSPAWN_LOCK=0 SYSTEMD_NSPAWN_API_VFS_WRITABLE=network
# nspawn ends with this status when its host reboots.
status=133
while [ $status = 133 ]; do
  status=0
  systemd-nspawn --boot --directory="$dir/root" --machine="$name" \
    --register=no --keep-unit --capability=all --console=read-only \
    --resolv-conf=off --timezone=off --link-journal=no \
    --network-namespace-path="$network_namespace" \
    --bind=/dev/kmsg --bind="$dir/var-lib:/var/lib" \
    --bind-ro="$kubernetes:/usr/lib/k3span-lab/kubernetes" \
    ${bundled:+--bind-ro="$bundled:/usr/lib/k3span-lab/bundled"} || status=$?
done
exit $status
