# Whose the host is, and the addresses that its node has.
# Data: owner (cluster id, node name, role), data_dir, private_address.
. ./uplink.sh

claim=$(cat "$notes/owner" 2>/dev/null) || :

refuse_others() {
  case $claim in
    "$owner") ;;
    "${owner%% *} "*) fail "the host is already this cluster's node ${claim#* }. Remove that node first." ;;
    *)
      for trace in /etc/systemd/system/k3s.service /etc/systemd/system/k3s-agent.service /etc/init.d/k3s /etc/init.d/k3s-agent \
        /etc/rancher/k3s/config.yaml "$data_dir/server/token" "$data_dir/server/db/state.db" "$data_dir/server/db/etcd/member" \
        "$data_dir/agent/kubelet.kubeconfig" "$notes"; do
        [ ! -e "$trace" ] ||
          fail "the host has k3s of another cluster ($trace), and was left alone. Use another host, or uninstall that k3s."
      done
      ;;
  esac
}

# Sets address, interface and uplink for the IP family $1. It prefers the address already in use,
# since etcd knows a server by it; then the one SSH came in on.
find_address() {
  uplink=$(uplink_of "$1")
  case $1$private_address in 4*.* | 6*:*) candidates=$private_address ;; *) candidates= ;; esac
  for address in ${candidates:-$(
    cat "$notes/address" 2>/dev/null || :
    echo "${SSH_CONNECTION-}" | cut -d' ' -f3
    ip -o "-$1" addr show dev "$uplink" scope global | awk -F'[ /]+' '{ print $4 }'
  )}; do
    interface=$(ip -o "-$1" addr show to "$address" scope global 2>/dev/null | awk 'NR == 1 { print $2 }')
    # etcd does not work over a tailnet, though SSH may arrive by it.
    [ "$interface" != tailscale0 ] || [ -n "$candidates" ] || [ ! -d /var/lib/k3span/tailnet ] || continue
    [ -z "$interface" ] || return 0
  done
  fail "no interface has the address ${candidates:-of an IPv$1 network}. Set privateAddress to one of the host's own."
}
