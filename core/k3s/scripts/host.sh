#!/bin/sh
# install: claims the host for one node and puts k3s on it, not started.
# uninstall: undoes that, only if the host is still this node's.
# claimable: fails where install would refuse the host.
# Data: owner (cluster id, node name, role), service, k3s_command, version, data_dir, private_address,
#   families, on_cloud, offline, proxy, time_limit.
. ./prelude.sh
. ./preflight.sh

cache=/var/cache/k3span
unit=/etc/systemd/system/$service.service
if [ -x /sbin/openrc-run ]; then
  init_file=/etc/init.d/$service env_file=/etc/rancher/k3s/$service.env
else
  init_file=$unit env_file=$unit.env
fi

refuse_others() {
  case $claim in
    "$owner") ;;
    "${owner%% *} "*) fail "the host is already this cluster's node ${claim#* }. Remove that node first." ;;
    *)
      for trace in /etc/systemd/system/k3s.service /etc/systemd/system/k3s-agent.service /etc/init.d/k3s /etc/init.d/k3s-agent \
        /etc/rancher/k3s/config.yaml "$data_dir/server/token" "$data_dir/agent/kubelet.kubeconfig" "$notes"; do
        [ ! -e "$trace" ] ||
          fail "the host has k3s of another cluster ($trace), and was left alone. Use another host, or uninstall that k3s."
      done
      ;;
  esac
}

run_installer() {
  if [ "$offline" = true ]; then
    code=$(cat $cache/install.sh) &&
      command install -D -m755 $cache/k3s /usr/local/bin/k3s.new && mv /usr/local/bin/k3s.new /usr/local/bin/k3s &&
      mkdir -p "$data_dir/agent/images" && find $cache -name 'k3s-airgap*' -exec cp {} "$data_dir/agent/images/" \; &&
      export INSTALL_K3S_SKIP_DOWNLOAD=true
  elif has curl; then
    code=$(curl -fsSL -m60 --retry 2 "$installer")
  else
    code=$(wget -nv -O- -T60 -t3 "$installer")
  fi || return
  # Without its config, a k3s that started at boot would found a cluster of its own.
  [ -f /etc/rancher/k3s/config.yaml ] || export INSTALL_K3S_SKIP_ENABLE=true
  umask 022
  # The installer would take these from the login's profile, and hand them to k3s.
  # shellcheck disable=SC2046
  unset ARCH $(env | grep -Eo '^K3S_\w+')
  INSTALL_K3S_SKIP_START=true INSTALL_K3S_VERSION=$version timeout "$time_limit" sh -c "$code" sh "$k3s_command" || return
  # service.sh gives k3s its proxy; the installer's copy could not be changed.
  [ -z "$proxy" ] || sed -i '/^[a-zA-Z]*_[pP][rR][oO][xX][yY]=/d' "$env_file"
}

await_boot() {
  # Its status is not checked: it also reports errors that do k3s no harm.
  if has cloud-init; then timeout "$time_limit" cloud-init status --wait >/dev/null 2>&1 || [ $? != 124 ]; fi ||
    fail "cloud-init has not finished after ${time_limit}s. See /var/log/cloud-init-output.log, or raise timeouts.install."
  # Some clouds attach the private network late.
  for _ in $(seq 60); do
    [ -z "$(ip -o addr show to "$private_address")" ] || break
    sleep 1
  done
}

install() {
  refuse_others
  [ -f "$init_file" ] && k3s --version 2>&1 | grep -qF " $version " && return
  newest=$( (cat "$notes/version" 2>/dev/null || :; echo "$version") | sort -V | tail -n1)
  [ "$newest" = "$version" ] || fail "has run k3s $newest, and cannot go back to $version. Finish the upgrade to $newest."
  preflight
  (umask 022 && mkdir -p /etc/rancher/k3s)
  mkdir -p "$notes"
  echo "$owner" >"$notes/owner"
  log=$(run_installer 2>&1) && return
  [ $? = 124 ] && advice=" in ${time_limit}s. Raise timeouts.install, or check" || advice=". Check the version, and"
  # Pulumi stores nothing of a failed create, so nothing else would ever clean up.
  [ -n "$claim" ] || uninstall
  fail "could not install k3s $version$advice that the host reaches $installer and github.com:
$(echo "$log" | tail -n8)"
}

uninstall() {
  if has "$service-uninstall.sh"; then
    log=$(K3S_DATA_DIR=$data_dir timeout "$time_limit" "$service-uninstall.sh" 2>&1) ||
      fail "$service-uninstall.sh failed. Run it on the host, then try again: $(echo "$log" | tail -n8)"
  fi
  rm -rf "$notes" $cache /etc/rancher/node "$unit.d/k3span.conf" "/etc/logrotate.d/$service"
  rmdir "$unit.d" /etc/rancher/k3s /etc/rancher /var/lib/rancher 2>/dev/null || :
}

# Prefers the address already in use, since etcd knows a server by it; then the one SSH came in on.
find_address() {
  uplink=$(ip "-$1" route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p')
  case $1$private_address in 4*.* | 6*:*) candidates=$private_address ;; *) candidates= ;; esac
  for address in ${candidates:-$(
    cat "$notes/address" 2>/dev/null || :
    echo "${SSH_CONNECTION-}" | cut -d' ' -f3
    ip -o "-$1" addr show dev "$uplink" scope global | awk -F'[ /]+' '{ print $4 }'
  )}; do
    interface=$(ip -o "-$1" addr show to "$address" scope global 2>/dev/null | awk 'NR == 1 { print $2 }')
    [ -z "$interface" ] || return 0
  done
  [ -n "$claim" ] || uninstall
  fail "no interface has the address ${candidates:-of an IPv$1 network}. Set privateAddress to one of the host's own."
}

report_network() {
  addresses=
  for family in $families; do
    find_address "$family"
    addresses="${addresses:+$addresses }$address"
  done
  echo "$addresses" >"$notes/address"
  result address "$addresses"
  [ "$interface" = "$uplink" ] || result interface "$interface"
}

claim=$(cat "$notes/owner" 2>/dev/null) || :
case $1 in
  install)
    [ "$on_cloud" = false ] || await_boot
    install
    report_network
    ;;
  claimable) refuse_others ;;
  uninstall) [ "$claim" != "$owner" ] || uninstall ;;
esac
