#!/bin/sh
rm -rf /etc/rancher/k3s /var/lib/rancher/k3s /etc/systemd/system/k3s* "${LIGHT_DISK:?}"/bin/* "$LIGHT_DISK/active"
