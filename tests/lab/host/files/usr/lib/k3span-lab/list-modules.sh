#!/bin/sh
# Makes modprobe and modinfo report k3s's usual modules, and those named, as built in.
set -eu
release=$(uname -r)
mkdir -p "/lib/modules/$release"
cd "/lib/modules/$release"

set -- overlay br_netfilter nf_conntrack vxlan "$@"
printf 'kernel/%s.ko\n' "$@" >modules.builtin
printf '%s.license=GPL\0' "$@" >modules.builtin.modinfo
: >modules.order
depmod "$release"
