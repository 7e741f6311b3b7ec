# The cluster's own NAT network.
# Data: network, prefixes (the /24 ranges to try, each as its first three numbers).
. ./common.sh

delete() {
  listed "$network" net-list --all --name || return 0
  ! listed "$network" net-list --name || must net-destroy "$network"
  must net-undefine "$network"
}

define() {
  cat >"$work/network.xml" <<XML
<network>
  <name>$network</name>
  <forward mode="nat"/>
  <ip address="$1.1" prefix="24">
    <dhcp><range start="$1.2" end="$1.254"/></dhcp>
  </ip>
</network>
XML
  must net-define "$work/network.xml"
}

start_on_free_range() {
  # libvirt refuses a range that the hypervisor routes, but not that of a stopped network.
  others=$(must net-list --all --name)
  taken=$(printf '%s\n' "$others" | while read -r other; do try net-dumpxml "$other" 2>/dev/null || :; done)
  for prefix in $prefixes; do
    case $taken in *"<ip "*"address='$prefix."*) continue ;; esac
    define "$prefix"
    reason=$(try net-start "$network" 2>&1) && return
    case $reason in *"already in use"*) delete ;; *) fail "$reason" ;; esac
  done
  fail "its address range is in use on the hypervisor. Set 'subnet' to a free one."
}

create() {
  # Starting by itself is the last step, so a network without it is what a killed run left.
  if listed "$network" net-list --all --autostart --name; then
    listed "$network" net-list --name || must net-start "$network"
    return
  fi
  undo=delete
  delete
  start_on_free_range
  must net-autostart "$network"
}

"$1"
