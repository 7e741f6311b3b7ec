#!/bin/sh
# Makes modprobe and modinfo report k3s's modules as built in, but for those with a file in no-modules.
set -eu
release=$(uname -r)
mkdir -p "/lib/modules/$release"
cd "/lib/modules/$release"

set --
for module in overlay br_netfilter nf_conntrack vxlan wireguard; do
  [ -e "/usr/lib/k3span-lab/no-modules/$module" ] || set -- "$@" "$module"
done
printf 'kernel/%s.ko\n' "$@" >modules.builtin
printf '%s.license=GPL\0' "$@" >modules.builtin.modinfo
: >modules.order
depmod "$release"
