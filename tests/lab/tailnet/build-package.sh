#!/bin/sh
# Packs the programs in the folder $1 as $1/tailscale.deb. The unit and the package's scripts are
# Tailscale's own, from its source in $2.
set -eu
umask 022
programs=$1 source=$2 version=$3
root=$programs/package

install -D "$programs/tailscale" "$root/usr/bin/tailscale"
install -D "$programs/tailscaled" "$root/usr/sbin/tailscaled"
install -D -m 644 "$source/cmd/tailscaled/tailscaled.service" "$root/lib/systemd/system/tailscaled.service"
install -D -m 644 "$source/cmd/tailscaled/tailscaled.defaults" "$root/etc/default/tailscaled"
sed -i 's/^FLAGS=""$/FLAGS="--no-logs-no-support"/' "$root/etc/default/tailscaled"
grep -q no-logs-no-support "$root/etc/default/tailscaled"

for script in postinst prerm postrm; do
  install -D "$source/release/deb/debian.$script.sh" "$root/DEBIAN/$script"
done
echo /etc/default/tailscaled >"$root/DEBIAN/conffiles"
cat >"$root/DEBIAN/control" <<END
Package: tailscale
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: k3span lab <lab@example.org>
Depends: iptables
Description: Tailscale, built for the lab
END

dpkg-deb --root-owner-group -Znone --build "$root" "$programs/tailscale.deb"
rm -r "$root" "$programs/tailscale" "$programs/tailscaled"
