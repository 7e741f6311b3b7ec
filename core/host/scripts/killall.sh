# Stops k3s and every pod, through k3s's own k3s-killall.sh.
# Data: service, data_dir.

# Runs one of k3s's scripts. They withdraw all routes that the host offers to its tailnet, so they
# get a tailscale that does nothing, unless k3s set those routes itself.
run_k3s_script() (
  harmless=$(mktemp -d)
  trap 'rm -r "$harmless"' EXIT
  grep -qs ^vpn-auth /etc/rancher/k3s/config.yaml || ln -s /bin/true "$harmless/tailscale"
  PATH=$harmless:$PATH K3S_DATA_DIR=$data_dir "$@" 2>&1
)

# Its status is that of its last iptables command, and says nothing of k3s. Leaves its account in $log.
kill_all() {
  log=$(run_k3s_script timeout 300 k3s-killall.sh) || :
  ! { rc-service -q "$service" status || systemctl -q is-active "$service"; } >/dev/null 2>&1 ||
    fail "k3s-killall.sh did not stop k3s: $(echo "$log" | tail -n3)"
}
