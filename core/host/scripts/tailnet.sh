#!/bin/sh
# Each action but the last ends with a report of Tailscale's state, which is all that `look` does.
# prepare: installs Tailscale if the host lacks it, and starts it.
# log-in: logs in to $login_server as $hostname, with $auth_key.
# route-pods: takes the other nodes' routes, and gives flannel $flannel_conf and $advertise_script.
# leave: undoes all of that.
# Data: those of claim.sh; proxy, time_limit; peers, whether the report lists the other devices.
. ./prelude.sh
. ./claim.sh
. ./leave-tailnet.sh

installer=https://tailscale.com/install.sh

install_tailscale() (
  umask 022
  exec 9<&- </dev/null
  [ -z "$proxy" ] || export https_proxy="$proxy" http_proxy="$proxy"
  if has curl; then code=$(curl -fsSL -m60 --retry 2 $installer); else code=$(wget -nv -O- -T60 -t3 $installer); fi &&
    timeout "$time_limit" sh -c "$code"
)

state() {
  tailscale status --json --peers=false 2>/dev/null | sed -n 's/.*"BackendState": *"\([A-Za-z]*\)".*/\1/p'
}

prepare() {
  (umask 022 && mkdir -p "${tailnet%/*}")
  mkdir -p "$tailnet"
  tailscale debug prefs >/dev/null 2>&1 || touch "$tailnet/started"
  has tailscale || log=$(install_tailscale 2>&1) || {
    leave_tailnet
    fail "could not install Tailscale. Check that the host reaches $installer and pkgs.tailscale.com, or install it yourself:
$(echo "$log" | tail -n8)"
  }
  [ ! -f "$tailnet/started" ] || tailscale_service on
  for _ in $(seq 30); do
    case $(state) in '' | NoState | Starting) sleep 1 ;; *) return ;; esac
  done
}

log_in() {
  echo "$owner" >"$tailnet/login"
  # Pods look names up through the host's resolver, so that stays as it is.
  log=$(printf %s "$auth_key" | tailscale up --reset --force-reauth --accept-risk=lose-ssh --auth-key=file:/dev/stdin --timeout=60s \
    --hostname="$hostname" --accept-dns=false ${login_server:+--login-server="$login_server"} 2>&1) ||
    fail "could not log in to the tailnet. Check its key, and that the host reaches ${login_server:-tailscale.com}: $(echo "$log" | tail -n3)"
}

route_pods() {
  prefs=$(tailscale debug prefs | tr -d ' \t\n')
  case $prefs in *'"RouteAll":false'*) touch "$tailnet/accepted-routes" ;; esac
  # Pods should see each other's addresses. But a host's own routes may rely on the translation.
  if [ ! -f "$tailnet/advertise.sh" ]; then
    case $prefs in *'"AdvertiseRoutes":["'* | *'"NoSNAT":true'*) ;; *) touch "$tailnet/stopped-snat" ;; esac
  fi
  printf '%s\n' "$flannel_conf" >"$tailnet/flannel.json"
  printf '%s\n' "$advertise_script" >"$tailnet/advertise.sh"
  sh "$tailnet/advertise.sh" --prepare
  tailscale set --accept-routes
  [ ! -f "$tailnet/stopped-snat" ] || tailscale set --snat-subnet-routes=false
}

report() {
  has tailscale || return 0
  result status "$(tailscale status --json --peers="$peers" 2>/dev/null | base64 | tr -d '\n')"
  result prefs "$(tailscale debug prefs 2>/dev/null | grep '"ControlURL"' | sed 's/,$//; s/.*/{&}/' | base64 | tr -d '\n')"
  [ ! -s "$tailnet/route" ] || result route "$(cat "$tailnet/route")"
  [ -f "$tailnet/login" ] || return 0
  if [ "$(cat "$tailnet/login")" = "$owner" ]; then result login k3span; else result login stale; fi
}

[ "$1" = look ] || refuse_others
case $1 in
  prepare) prepare ;;
  log-in) log_in ;;
  route-pods) route_pods ;;
  leave) leave_tailnet && exit ;;
esac
report
