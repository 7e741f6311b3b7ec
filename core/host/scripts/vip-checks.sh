# Whether a server can hold the API's virtual address.
# Data: vip; vip_is_new, if none of the cluster's servers but this one may have it yet.
. ./vip.sh

# ARP is answered whatever a firewall says, and any connection makes the kernel ask.
holder_of_vip() {
  ip -o address show to "$vip" | awk '{ print "its own " $2 }'
  ip neigh flush to "$vip" 2>/dev/null || :
  (
    unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
    if has curl; then curl -s -m3 "http://$vip:9"; else wget -qO- -T3 -t1 "http://$vip:9"; fi
  ) >/dev/null 2>&1 || :
  ip neigh show to "$vip" | sed -n 's/.* lladdr \([^ ]*\).*/the machine \1/p'
}

check_vip() {
  if [ -z "$(interface_for "$vip")" ] || ip route get "$vip" | grep -q '^broadcast' || ip -4 route show scope link | grep -q "^$vip/"; then
    fail "apiVip $vip is not an address on any of its networks ($(ip -4 route show scope link | awk '!/ dev (cni|flannel)/ { print $1 }' | xargs)). Choose a free one of the servers' own network."
  fi
  rules=$(dropping_rules)
  [ -z "$rules" ] || echo "$rules" | grep -Eqiw 'vrrp|112' ||
    fail "its firewall has no rule for VRRP, so every server would hold apiVip at once. Admit IP protocol 112 from the other servers."
  [ "$vip_is_new" = true ] && ! runs_vip || return 0
  holder=$(holder_of_vip | head -n1)
  [ -z "$holder" ] || fail "apiVip $vip is in use, by $holder. Choose an address that nothing has, and that DHCP does not give out."
}
