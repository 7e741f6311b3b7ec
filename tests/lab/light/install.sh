#!/bin/sh
# What a light host gets from get.k3s.io: it leaves a unit, a k3s and its two scripts, and no more.
set -eu
service=k3s
[ "$1" = server ] || service=k3s-agent
: >"/etc/systemd/system/$service.service"
echo "$INSTALL_K3S_VERSION" >"$LIGHT_DISK/version"
ln -sf /var/lib/light/k3s.sh "$LIGHT_DISK/bin/k3s"
ln -sf /var/lib/light/killall.sh "$LIGHT_DISK/bin/k3s-killall.sh"
ln -sf /var/lib/light/uninstall.sh "$LIGHT_DISK/bin/$service-uninstall.sh"
