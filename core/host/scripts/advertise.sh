#!/bin/sh
# Offers the pods' range $1 to the tailnet, beside the host's own routes. flannel runs this at every start.
# With --prepare, it only keeps the host's own networks out of Tailscale. With --withdraw, it undoes both.
set -euf
PATH=$PATH:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
tailnet=/var/lib/k3span/tailnet

# Tailscale's table comes before the main one. So a device that offers this host's own network to the
# tailnet would draw its neighbours' traffic, etcd's and SSH's, once the host accepts routes.
own_networks_rule() {
  ip rule "$1" priority 5190 lookup main suppress_prefixlength 0
}

advertise() {
  last=$(cat $tailnet/route 2>/dev/null) || :
  prefs=$(tailscale debug prefs)
  # The flag leaves an exit node's two routes as they are, and takes neither.
  routes=$(echo "$prefs" | tr -d ' \t\n"' | sed -n 's/.*AdvertiseRoutes:\[\([^]]*\)\].*/\1/p' | tr , '\n' |
    grep -vxF -e 0.0.0.0/0 -e ::/0 -e "$last" -e "$1" | tr '\n' ,)$1
  tailscale set --advertise-routes="${routes%,}"
  # As on flannel's own interfaces, the node has the range's first address. The network checks ask it there.
  [ -z "$last" ] || ip address del "${last%/*}/32" dev lo 2>/dev/null || :
  [ -z "$1" ] || ip address replace "${1%/*}/32" dev lo scope host
  printf %s "$1" >$tailnet/route
}

if [ "$1" = --withdraw ]; then
  own_networks_rule del 2>/dev/null || :
  [ ! -s $tailnet/route ] || advertise ''
else
  [ ! -f $tailnet/accepted-routes ] || ip rule | grep -q ^5190: || own_networks_rule add || :
  [ "$1" = --prepare ] || advertise "$1"
fi
