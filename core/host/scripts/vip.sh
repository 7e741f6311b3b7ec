# The API's virtual address. It has a keepalived of its own, beside any that the host runs.
# Data: vip, which may be unset; kubeconfig, awaits_flannel, api_port.

# k3s's uninstaller does nothing while another service's name starts with k3s.
vip_service=keepalived-k3span
vip_conf=/etc/keepalived/k3span.conf
vip_check=/etc/keepalived/k3span-check
if [ -x /sbin/openrc-run ]; then vip_unit=/etc/init.d/$vip_service; else vip_unit=/etc/systemd/system/$vip_service.service; fi

# The interface on whose own network the address $1 is.
interface_for() {
  ip -4 route show table main match "$1" scope link | sed -n '/^default/!s/.* dev \([^ ]*\).*/\1/p' | tail -n1
}

runs_vip() {
  grep -qsxF "    $vip/32" $vip_conf
}

# Servers find each other by multicast, so none needs to be told of one that joins or leaves. The
# group is not VRRP's usual one, where routers would hear them. The id and the group follow from the address.
vip_conf_text() {
  third=$(echo "$vip" | cut -d. -f3)
  cat <<EOF
global_defs {
  enable_script_security
  script_user root
  vrrp_version 3
  vrrp_mcast_group4 224.0.0.$((151 + third % 100))
}
vrrp_script api {
  script $vip_check
  interval 2
  timeout 6
  fall 2
  weight -50
}
vrrp_instance api {
  state BACKUP
  interface $(interface_for "$vip")
  virtual_router_id $((${vip##*.} % 255 + 1))
  priority 100
  advert_int 1
  virtual_ipaddress {
    $vip/32
  }
  track_script {
    api
  }
}
EOF
}

# It stops before k3s, and so hands the address on while the API still answers. It starts after
# flannel, which could otherwise take the address for the node's own.
vip_unit_text() {
  arguments="--dont-fork --log-console --vrrp --use-file $vip_conf --pid /run/$vip_service.pid --vrrp_pid /run/$vip_service-vrrp.pid"
  if [ -x /sbin/openrc-run ]; then
    cat <<EOF
#!/sbin/openrc-run
supervisor=supervise-daemon
command=$(command -v keepalived)
command_args="$arguments"
pidfile=/run/$vip_service-supervisor.pid
depend() { need k3s; }
start_pre() { $vip_check --await-flannel; }
EOF
  else
    cat <<EOF
[Unit]
Description=The virtual address of k3s's API
BindsTo=k3s.service
After=k3s.service
[Service]
ExecStartPre=$vip_check --await-flannel
ExecStart=$(command -v keepalived) $arguments
ExecStopPost=-$(command -v ip) address del $vip/32 dev $(interface_for "$vip")
KillMode=mixed
Restart=always
RestartSec=2
[Install]
WantedBy=k3s.service
EOF
  fi
}

vip_check_text() {
  cat <<EOF
#!/bin/sh
[ "\$1" = --await-flannel ] || exec $(command -v k3s) kubectl --kubeconfig '$(printf %s "$kubeconfig" | sed "s/'/'\\\\''/g")' --request-timeout 4s get --raw /readyz >/dev/null 2>&1
$awaits_flannel || exit 0
started=\$(systemctl show -p ExecMainStartTimestamp --value k3s 2>/dev/null) && started=\$(date -d "\$started" +%s) || started=0
for _ in \$(seq 60); do
  [ "\$(stat -c %Y /run/flannel/subnet.env 2>/dev/null || echo -1)" -lt "\$started" ] || break
  sleep 1
done
EOF
}

remove_vip() {
  [ -f $vip_unit ] || return 0
  if [ -x /sbin/openrc-run ]; then
    rc-service -q $vip_service stop >/dev/null 2>&1 9<&- || :
    rc-update -q del $vip_service default 2>/dev/null || :
  else
    systemctl -q disable --now $vip_service
  fi
  rm -f $vip_unit $vip_conf $vip_check
  [ -x /sbin/openrc-run ] || systemctl daemon-reload
}

# Once k3s runs with the address in its certificate.
apply_vip() {
  if [ -z "${vip-}" ]; then
    # Without the note, it is an earlier stack's, and adopted workers may still join by it.
    [ ! -f "$notes/vip" ] || { remove_vip && rm "$notes/vip"; }
    return
  fi
  touch "$notes/vip"
  has keepalived || fail "keepalived is gone from the host. Run 'k3span repair $node'."
  [ -n "$(interface_for "$vip")" ] || fail "apiVip $vip is on none of its networks. Choose a free address of the servers' own network."
  if [ "$(vip_conf_text && vip_unit_text && vip_check_text)" != "$(cat $vip_conf $vip_unit $vip_check 2>/dev/null)" ]; then
    remove_vip
    vip_conf_text | put $vip_conf 644
    vip_check_text | put $vip_check 755
    if [ -x /sbin/openrc-run ]; then vip_unit_text | put $vip_unit 755; else vip_unit_text | put $vip_unit 644 && systemctl daemon-reload; fi
  fi
  if [ -x /sbin/openrc-run ]; then
    rc-update -q add $vip_service default
    rc-service -q $vip_service start >/dev/null 2>&1 9<&-
  else
    systemctl -q enable --now $vip_service
  fi || fail "keepalived would not start. Start $vip_service on the host to see why."
  await_api "https://$vip:$api_port" 30 ||
    fail "the API does not answer at apiVip $vip. See the journal of $vip_service, and check that the network admits a second address."
}
