#!/bin/sh
# start: writes config.yaml and gets k3s running with it, restarting only if that is needed.
# $is_new is false for a node that has run before. $renewals are the steps of its plan that renew credentials.
# Data: service, role, version, config, registries, environment, fingerprint, era, data_dir,
#   kubeconfig, server_url, server_wait, secrets, node_password, time_limit, cluster_settings, mtu, files;
#   on a server token, token_sum, awaits_flannel, metrics, and those of vip.sh. node-data.ts explains them.
. ./prelude.sh
. ./init.sh
. ./quorum.sh
. ./datastore.sh
. ./credentials.sh
. ./uplink.sh
. ./files.sh
. ./take-over.sh
. ./vip.sh

[ "$role" != worker ] || metrics='' awaits_flannel=false token_sum=''
file=/etc/rancher/k3s/config.yaml
subnet=/run/flannel/subnet.env

if [ -x /sbin/openrc-run ]; then
  log_file=/var/log/$service.log
  reset_service() { touch "$log_file" && since=$(wc -c <"$log_file"); }
  new_log() { tail -c "+$((since + 1))" "$log_file"; }
  restarts() { cat "/run/openrc/options/$service/start_count" 2>/dev/null || echo 0; }
  # The init script runs its env file as shell, so a wrapper reads the user's text, at every respawn.
  # shellcheck disable=SC2016
  write_hook() {
    printf 'while read -r line; do export "$line"; done <%s\n[ ! -e %s ] && exec "$@"\n' "$@" | put "$notes/run"
    hook="command_args=\"$notes/run \$command \$command_args\" command=/bin/sh"
    grep -qsxF "$hook" "/etc/rancher/k3s/$service.env" || echo "$hook" >>"/etc/rancher/k3s/$service.env"
  }
else
  reset_service() {
    systemctl daemon-reload
    systemctl reset-failed "$service" 2>/dev/null || :
    since=$(date +%s.%6N)
  }
  new_log() { journalctl -qu "$service" -o cat --since "@$since"; }
  restarts() { systemctl show -p NRestarts --value "$service"; }
  write_hook() {
    {
      printf '[Service]\nEnvironmentFile=%s\nExecStartPre=/usr/bin/test ! -e %s\n' "$@"
      # At every start, since DHCP sets it again, and flannel reads it only then.
      [ -z "${mtu-}" ] || echo "ExecStartPre=-$(command -v ip) link set dev $(uplink_of 4) mtu $mtu"
      [ ! -f /var/lib/k3span/tailnet/advertise.sh ] || echo 'ExecStartPre=-/bin/sh /var/lib/k3span/tailnet/advertise.sh --prepare'
    } | put "/etc/systemd/system/$service.service.d/k3span.conf" 644
  }
fi

journal() {
  new_log | SECRETS=$secrets awk '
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

# Waits $2 seconds at most for k3s to answer at the URL $1.
await_api() {
  # A login's own proxy would not reach it.
  unset https_proxy HTTPS_PROXY all_proxy ALL_PROXY
  deadline=$(($(date +%s) + $2))
  until (curl -fks -m5 "$1/ping" || wget -qO- --no-check-certificate -T5 -t1 "$1/ping") >/dev/null 2>&1; do
    [ "$(date +%s)" -lt $deadline ] || return 1
    sleep 1
  done
}

is_up() {
  is_active || return
  [ "$role" != worker ] || return 0
  # A server is active before its kubelet and flannel start, and either can still end it.
  kubelet_runs && { [ "$awaits_flannel" = false ] || [ -s $subnet ]; } || return
  # The next server may only join once this one votes. Its API serves no sooner, whereas the Node's
  # EtcdIsVoter comes up to 15 s later.
  ! has_etcd || ask node "$node" >/dev/null
}

# A node that has run before has a config to go back to, so it is watched for a late exit.
stays_up() {
  [ -f "$notes/era" ] || return 0
  count=$(restarts)
  sleep 3
  is_up && [ "$(restarts)" = "$count" ]
}

# k3s retries forever, so only its journal tells a slow start from a hopeless one.
verdict() {
  log=$(journal)
  if echo "$log" | grep -Eq '(configuration|fatal).*(not authorized|401 Unauth)|CA hash does not match|with different token'; then
    echo "the token was refused. Use the cluster's own token"
  elif echo "$log" | grep -Eq 'Node password rejected|duplicate node name'; then
    echo "the cluster has another node of this name. Delete that Node, or use another name"
  elif [ "$(restarts)" -ge 3 ]; then
    echo "it keeps exiting. Correct the node's k3s config"
  elif [ "$(date +%s)" -ge $deadline ]; then
    echo "it was not up after ${time_limit}s. Check the network between the nodes, or raise timeouts.start"
  fi
}

takes() {
  case " $renewals " in *" $1 "*) ;; *) return 1 ;; esac
}

restart() {
  svc stop
  ! takes rotate-certs || rotate_certs
  [ "$awaits_flannel" = false ] || rm -f $subnet
  reset_service
  svc start || fail "k3s's service would not start. Start $service on the host to see why."
}

give_up() {
  last_lines=$(journal | tail -n15 | cut -c-400)
  if [ "$(cat "$notes/era" 2>/dev/null)" = "$era" ]; then
    # Pulumi keeps the old inputs after a failed update, so the host must match them again.
    registries=$(cat "$notes/registries.yaml")
    environment=$(cat "$notes/environment.good")
    files=$(cat "$notes/files.good" 2>/dev/null) || :
    write_files
    cp "$notes/config.yaml" $file
    restart
    # Or the next run, such as for a new login, would restart it against its plan.
    [ -z "$last_fingerprint" ] || echo "$last_fingerprint" >"$notes/fingerprint"
    set -- "$1. Its previous config is back"
  elif [ "$role" = worker ] && [ ! -f "$notes/era" ]; then
    # A server stays up, since etcd may already count on its vote.
    svc disable
    svc stop
  fi
  fail "k3s did not start: $1. The end of its journal:
$last_lines"
}

# Writes stdin to a file that only root can read, or with the mode given.
put() {
  install -D -m "${2:-600}" /dev/stdin "$1.new"
  mv "$1.new" "$1"
}

write_files() {
  put_files "${files-}"
  ! is_as_adopted || return 0
  printf %s "$config" | put $file
  printf %s "$environment" | put "$notes/environment"
  # A registries.yaml that someone else put there stays, or comes back.
  yaml=/etc/rancher/k3s/registries.yaml
  if [ -n "$registries" ]; then
    [ -f "$notes/own-registries" ] || [ ! -f $yaml ] || mv $yaml "$notes/registries.before"
    touch "$notes/own-registries"
    printf %s "$registries" | put $yaml
  elif [ -f "$notes/own-registries" ]; then
    rm -f $yaml "$notes/own-registries"
    [ ! -f "$notes/registries.before" ] || mv "$notes/registries.before" $yaml
  fi
  [ -s /etc/rancher/node/password ] || echo "$node_password" | put /etc/rancher/node/password
  # A server that etcd has dropped would rejoin if it restarted before it is uninstalled.
  ln -sfn "$data_dir" "$notes/data"
  write_hook "$notes/environment" "$notes/data/server/db/etcd/tombstone"
}

# This part of k3s's metrics-server keeps Namespaces from being deleted. The next start removes the rest.
withdraw_metrics_api() {
  set -- apiservice v1beta1.metrics.k8s.io
  # Another provider of metrics, such as Prometheus's adapter, may have taken the name over.
  backend=$(ask "$@" -o 'jsonpath={.metadata.annotations.objectset\.rio\.cattle\.io/owner-name} {.spec.service.name}') || return 0
  case $backend in
    ?*" metrics-server") k3s kubectl --kubeconfig "$kubeconfig" --request-timeout 20s delete "$@" >/dev/null ;;
  esac
}

start() {
  [ "$role" = worker ] || ! is_active || keep_quorum
  # A node that has joined knows all servers, and needs no particular one.
  [ -z "$server_url" ] || [ -f "$notes/era" ] || await_api "$server_url" "${server_wait:-25}" ||
    fail "cannot reach the server at $server_url. Check that it runs, and that its firewall (nodeCidrs, on a cloud) or the tailnet's policy admits this host there."
  take_over
  # k3s adds these to its Node, and never takes them off.
  ! grep -qs ^node-external-ip $file || echo "$config" | grep -q ^node-external-ip ||
    k3s kubectl --kubeconfig "$data_dir/agent/kubelet.kubeconfig" --request-timeout 5s annotate node "$node" \
      k3s.io/external-ip- flannel.alpha.coreos.com/public-ip-overwrite- >/dev/null 2>&1 || :
  ! takes rotate-token || rotate_token
  write_files
  rm -f "$notes/fingerprint"
  echo "$version" >"$notes/version"
  svc enable
  restart
  deadline=$(($(date +%s) + time_limit))
  while :; do
    for _ in 1 2 3 4; do if is_up && stays_up; then return 0; else sleep 0.25; fi; done
    reason=$(verdict)
    [ -z "$reason" ] || give_up "$reason"
  done
}

[ -f "$notes/owner" ] || fail "k3s is gone from the host. Run 'k3span repair $node'."
[ "$is_new" = true ] || [ "$role" = worker ] || [ -n "$server_url" ] || has_data || is_as_adopted || grep -qs datastore-endpoint $file ||
  fail "the server has lost its data, and would found a second cluster. Run 'k3span repair $node', or 'k3span restore'."
[ -z "$token_sum" ] || ! grep -qs "^$token_sum" "$notes/retired-tokens" ||
  fail "a rotation of the token is unfinished. Run 'k3span rotate-token' again."

# What an adopted k3s runs with is what its first data describe.
! is_as_adopted || [ -f "$notes/era" ] || echo "$fingerprint" >"$notes/fingerprint"

last_fingerprint=$(cat "$notes/fingerprint" 2>/dev/null) || :

# A worker fetches the servers' settings only when it starts, and a server deploys its add-ons only then.
if [ "$(cat "$notes/cluster-settings" 2>/dev/null || echo "$cluster_settings")" != "$cluster_settings" ] ||
  { [ "$metrics" = true ] && [ -f "$notes/no-metrics" ]; }; then rm -f "$notes/fingerprint"; fi

# A running worker that the state has lost may have been retired since, and only a restart rejoins it.
if [ "$is_new $role" != "true worker" ] && [ "$(cat "$notes/fingerprint" 2>/dev/null)" = "$fingerprint" ] && is_active; then
  write_files
  [ "$metrics" != false ] || withdraw_metrics_api
else
  start
  ! takes save-tokens || save_tokens
  rm -f "$notes/no-metrics"
fi
[ "$metrics" != false ] || touch "$notes/no-metrics"
echo "$cluster_settings" >"$notes/cluster-settings"

# What a later start that fails goes back to.
printf %s "$config" >"$notes/config.yaml"
printf %s "$environment" >"$notes/environment.good"
printf %s "${files-}" >"$notes/files.good"
printf %s "$registries" >"$notes/registries.yaml"
echo "$era" >"$notes/era"
echo "$fingerprint" >"$notes/fingerprint"

apply_vip
