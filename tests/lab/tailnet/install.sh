#!/bin/sh
# Stands in for https://tailscale.com/install.sh, on Debian. The original adds an apt repository
# and installs the package from that; this one downloads the package.
set -eu

if command -v curl >/dev/null; then
  download="curl -fsSL"
elif command -v wget >/dev/null; then
  download="wget -q -O-"
else
  echo "The installer needs either curl or wget to download files."
  exit 1
fi

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo

package=$(mktemp)
trap 'rm -f "$package"' EXIT
if ! $download https://pkgs.tailscale.com/stable/tailscale.deb >"$package"; then
  echo "The installer cannot reach https://pkgs.tailscale.com/"
  exit 1
fi
# The package's own script enables and starts tailscaled.
$as_root dpkg --install "$package"
echo "Installation complete! Log in to start using Tailscale by running:"
echo
echo "${as_root:+$as_root }tailscale up"
