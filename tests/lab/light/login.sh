#!/bin/sh
# Runs a login's command as if the address that it arrived at were a machine of its own.
set -eu
# shellcheck disable=SC2086
set -- $SSH_CONNECTION
disk=/var/lib/light/hosts/$3

if [ ! -d "$disk" ]; then
  mkdir -p "$disk/bin" "$disk/var/lib/light" "$disk/var/lib/rancher"
  # Each has its own /var/lib, in which the files of all light hosts stay in sight.
  echo "/var/lib/light $disk/var/lib/light none bind" >"$disk/fstab"
  for folder in /root /etc/rancher /etc/systemd/system /run/flannel /var/lib; do
    set -- "$@" "$disk$folder"
    echo "$disk$folder $folder none rbind"
  done >>"$disk/fstab"
  shift 4
  mkdir -p "$@"
  # Where the carrier runs a real server, a light one hands out its kubeconfig.
  [ ! -f /etc/rancher/k3s/k3s.yaml ] || cp /etc/rancher/k3s/k3s.yaml "$disk/kubeconfig"
fi
mount --all --no-mtab --fstab "$disk/fstab"
LIGHT_DISK=$disk PATH=$disk/bin:/var/lib/light/bin:/usr/sbin:/usr/bin exec sh -c "$SSH_ORIGINAL_COMMAND"
