#!/bin/sh
# start: writes config.yaml and gets k3s running with it, restarting only if that is needed.
# reconfigure: the same, for a node that has run before.
# Data: service, role, config, fingerprint, data_dir, kubeconfig, server_url, secrets, time_limit,
#   server_wait, selector, admin_kubeconfig, node_password.
. ./prelude.sh

file=/etc/rancher/k3s/config.yaml

journal() {
  journalctl -qu "$service" -o cat --since "@$since" | SECRETS=$secrets awk '
    BEGIN { count = split(ENVIRON["SECRETS"], secret, "\n") }
    {
      for (i = 1; i <= count; i++) {
        for (done = ""; secret[i] != "" && (at = index($0, secret[i])); $0 = substr($0, at + length(secret[i])))
          done = done substr($0, 1, at - 1) "[secret]"
        $0 = done $0
      }
      print
    }'
}

await_server() {
  deadline=$(($(date +%s) + server_wait))
  until (curl -fks -m5 "$server_url/ping" || wget -qO- --no-check-certificate -T5 -t1 "$server_url/ping") >/dev/null 2>&1; do
    [ "$(date +%s)" -lt $deadline ] ||
      fail "cannot reach the server at $server_url. Check that it runs, and that its firewall (nodeCidrs, on a cloud) admits this host there."
    sleep 1
  done
}

# etcd refuses a second member of one name, and k3s drops the member when its Node is deleted.
retire_predecessor() {
  [ -n "$admin_kubeconfig" ] && [ ! -d "$data_dir/server/db" ] || return 0
  printf %s "$admin_kubeconfig" >"$notes/peer.yaml"
  log=$(k3s kubectl --kubeconfig "$notes/peer.yaml" --server "$server_url" delete node -l "$selector" \
    --field-selector "metadata.name=$node" --timeout "${time_limit}s" 2>&1) ||
    fail "could not take its last machine out of etcd. Check that the other servers run: $log"
  rm "$notes/peer.yaml"
}

is_up() {
  systemctl -q is-active "$service" || return
  # The next server may only join once this one votes.
  [ ! -d "$data_dir/server/db/etcd" ] || [ "$(k3s kubectl --kubeconfig "$kubeconfig" --request-timeout 5s get node "$node" \
    -o 'jsonpath={.status.conditions[?(@.type=="EtcdIsVoter")].status}' 2>/dev/null)" = True ]
}

# k3s retries forever, so only its journal tells a slow start from a hopeless one.
verdict() {
  log=$(journal)
  if echo "$log" | grep -Eq '(configuration|fatal).*(not authorized|401 Unauth)|CA hash does not match|with different token'; then
    echo "the token was refused. Use the cluster's own token"
  elif echo "$log" | grep -Eq 'Node password rejected|duplicate node name'; then
    echo "the cluster has another node of this name. Delete that Node, or use another name"
  elif [ "$(systemctl show -p NRestarts --value "$service")" -ge 3 ]; then
    echo "it keeps exiting. Correct the node's k3s config"
  elif [ "$(date +%s)" -ge $deadline ]; then
    echo "it was not up after ${time_limit}s. Check the network between the nodes, or raise timeouts.start"
  fi
}

restart() {
  systemctl stop "$service"
  systemctl reset-failed "$service" 2>/dev/null || :
  since=$(date +%s.%6N)
  systemctl start --no-block "$service"
}

give_up() {
  last_lines=$(journal | tail -n15 | cut -c-400)
  if [ -f "$notes/config.yaml" ]; then
    # Pulumi keeps the old inputs after a failed update, so the host must match them again.
    cp "$notes/config.yaml" $file
    restart
    set -- "$1. Its previous config is back"
  elif [ "$role" = worker ]; then
    # A server stays up, since etcd may already count on its vote.
    systemctl -q disable --now "$service"
  fi
  fail "k3s did not start: $1. The end of its journal:
$last_lines"
}

write_files() {
  printf %s "$config" >$file.new
  mv $file.new $file
  [ -s /etc/rancher/node/password ] || echo "$node_password" | install -Dm600 /dev/stdin /etc/rancher/node/password
  if [ "$role" != worker ]; then
    # A server that etcd has dropped would rejoin if it restarted before it is uninstalled.
    ln -sfn "$data_dir" "$notes/data"
    printf '[Service]\nExecStartPre=/usr/bin/test ! -e %s\n' "$notes/data/server/db/etcd/tombstone" |
      install -Dm644 /dev/stdin /etc/systemd/system/k3s.service.d/k3span.conf
  fi
}

[ -f "$notes/owner" ] || fail "k3s is gone from the host. Remove the node, then add it again."
[ "$role $1" != "master reconfigure" ] || [ -n "$server_url" ] || [ -f "$data_dir/server/token" ] ||
  fail "the master has lost its data, and would found a second cluster. Restore $data_dir, or destroy the cluster."

if [ "$(cat "$notes/fingerprint" 2>/dev/null)" = "$fingerprint" ] && systemctl -q is-active "$service"; then
  write_files
else
  [ -z "$server_url" ] || await_server
  retire_predecessor
  write_files
  rm -f "$notes/fingerprint"
  systemctl -q enable "$service"
  systemctl daemon-reload
  restart
  deadline=$(($(date +%s) + time_limit))
  until is_up; do
    reason=$(verdict)
    [ -z "$reason" ] || give_up "$reason"
    sleep 1
  done
  echo "$fingerprint" >"$notes/fingerprint"
fi
cp $file "$notes/config.yaml"
