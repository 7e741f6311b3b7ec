#!/bin/sh
# install: claims the host for one node and puts k3s $version on it, not started. Unless $is_new,
#   a k3s that is there stays as it is until the node's turn.
# upgrade: puts $version in the place of any other, and restarts nothing.
# look: names the release that is there, and tells whether a server has its data.
# uninstall: undoes an install, only if the host is still this node's.
# claimable: fails where install would refuse the host.
# preflight.sh has checked the host before. Data: those of claim.sh, service, version, is_new,
#   families, offline, proxy, skip_selinux, time_limit.
. ./prelude.sh
. ./claim.sh
. ./datastore.sh
. ./uninstall.sh
. ./files.sh
. ./take-over.sh
. ./vip.sh
. ./leave-tailnet.sh

installer=https://get.k3s.io
[ -z "$proxy" ] || export https_proxy="$proxy" http_proxy="$proxy"
cache=/var/cache/k3span
if [ "$service" = k3s ]; then k3s_command=server; else k3s_command=agent; fi
unit=/etc/systemd/system/$service.service
if [ -x /sbin/openrc-run ]; then
  init_file=/etc/init.d/$service env_file=/etc/rancher/k3s/$service.env
else
  init_file=$unit env_file=$unit.env
fi

run_installer() {
  umask 022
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
  # The installer would take these from the login's profile, and hand them to k3s.
  # shellcheck disable=SC2046
  unset ARCH $(env | grep -Eo '^K3S_\w+')
  INSTALL_K3S_SKIP_START=true INSTALL_K3S_VERSION=$version INSTALL_K3S_SKIP_SELINUX_RPM=$skip_selinux \
    timeout "$time_limit" sh -c "$code" sh "$k3s_command" || return
  # A new binary unpacks itself at its first run: here, with time to spare and for all users to read.
  K3S_DATA_DIR=$data_dir k3s kubectl version --client || :
  # service.sh gives k3s its proxy; the installer's copy could not be changed.
  [ -z "$proxy" ] || sed -i '/^[a-zA-Z]*_[pP][rR][oO][xX][yY]=/d' "$env_file"
}

installed() {
  [ ! -f "$init_file" ] || k3s --version 2>/dev/null | awk 'NR == 1 { print $3 }'
}

install() {
  [ "$(installed)" != "$version" ] || return 0
  newest=$( (cat "$notes/version" 2>/dev/null || :; echo "$version") | sort -V | tail -n1)
  [ "$newest" = "$version" ] || fail "has run k3s $newest, and cannot go back to $version. Finish the upgrade to $newest."
  if [ -z "$claim" ]; then
    before=$(echo none && each_k3s_path list_path)
    (umask 022 && mkdir -p /etc/rancher/k3s)
    mkdir "$notes"
    printf '%s\n' "$before" >"$notes/before"
    echo "$owner" >"$notes/owner"
  fi
  take_over
  log=$(run_installer 2>&1) && return
  [ $? = 124 ] && advice=" in ${time_limit}s. Raise timeouts.install, or check" || advice=". Check the version, and"
  [ ! -d /usr/share/selinux ] || selinux=", and for SELinux's policy rpm.rancher.io and its own repositories"
  failure="could not install k3s $version$advice that the host reaches $installer and github.com${selinux-}:
$(echo "$log" | tail -n8)"
  # Pulumi stores nothing of a failed create, so nothing else would ever clean up.
  [ -n "$claim" ] || uninstall
  fail "$failure"
}

list_path() {
  printf '%s\n' "$1"
}

forget_scripts() {
  rm -rf /var/lib/k3span/v1
  rmdir /var/lib/k3span 2>/dev/null || :
}

uninstall() {
  remove_vip
  remove_k3s
  put_files ''
  rm -rf "$notes" $cache /etc/rancher/node "$unit.d/k3span.conf" "$unit.d/zz-k3span.conf" "/etc/logrotate.d/$service"
  rmdir "$unit.d" /etc/rancher/k3s /etc/rancher /var/lib/rancher 2>/dev/null || :
  leave_tailnet
}

# The scripts stay only on a host that is some node's.
case $1 in install | uninstall) trap '[ -e "$notes/owner" ] || forget_scripts' EXIT ;; esac

case $1 in
  install)
    refuse_others
    addresses=
    for family in $families; do
      find_address "$family"
      addresses="${addresses:+$addresses }$address"
    done
    if [ "$is_new" = true ] || [ -z "$(installed)" ]; then install; fi
    echo "$addresses" >"$notes/address"
    result address "$addresses"
    [ "$interface" = "$uplink" ] || result interface "$interface"
    [ ! -d "$tailnet" ] || result tailnet "$(tailscale ip -4)"
    ;;
  upgrade)
    refuse_others
    [ -n "$claim" ] || fail "k3s is gone from the host. Run 'k3span repair $node'."
    install
    ;;
  look)
    result version "$(installed)"
    ! has_data || result data yes
    ;;
  claimable) refuse_others ;;
  uninstall) [ "$claim" != "$owner" ] || uninstall ;;
esac
