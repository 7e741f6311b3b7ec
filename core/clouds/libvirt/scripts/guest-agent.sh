#!/bin/sh
# Runs in the guest at its first boot. The agent reports the address where libvirt sees no lease.

has() {
  command -v "$1" >/dev/null
}

install_agent() {
  if has apt-get; then
    apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy install qemu-guest-agent
  elif has dnf; then
    dnf -y install qemu-guest-agent
  elif has zypper; then
    zypper -n install qemu-guest-agent
  else
    pacman -Sy --noconfirm qemu-guest-agent
  fi
}

has qemu-ga || install_agent
# A machine with a lease does without it, so this must not fail cloud-init.
systemctl start --no-block qemu-guest-agent || echo "k3span: the guest agent did not start." >&2
