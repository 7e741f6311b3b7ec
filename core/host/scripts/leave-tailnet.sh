# Gives Tailscale back as it was. Each file of $tailnet tells of one thing that k3span changed.
tailnet=/var/lib/k3span/tailnet

# $1: on or off.
tailscale_service() {
  if [ -x /sbin/openrc-run ]; then
    if [ "$1" = on ]; then rc-update -q add tailscale default && rc-service -q tailscale start
    else rc-service -q tailscale stop && rc-update -q del tailscale default; fi >/dev/null 2>&1 9<&-
  elif [ "$1" = on ]; then systemctl -q enable --now tailscaled
  else systemctl -q disable --now tailscaled; fi
}

end_login() {
  [ ! -f "$tailnet/login" ] || timeout 15 tailscale logout || timeout 15 tailscale down --accept-risk=lose-ssh || :
  [ ! -f "$tailnet/started" ] || tailscale_service off || :
  rm -rf "$tailnet"
  rmdir "${tailnet%/*}" || :
} >/dev/null 2>&1

leave_tailnet() {
  [ -d "$tailnet" ] || return 0
  {
    [ ! -f "$tailnet/advertise.sh" ] || sh "$tailnet/advertise.sh" --withdraw || :
    [ ! -f "$tailnet/stopped-snat" ] || tailscale set --snat-subnet-routes=true || :
    [ ! -f "$tailnet/accepted-routes" ] || tailscale set --accept-routes=false || :
  } >/dev/null 2>&1
  if [ "$(echo "${SSH_CONNECTION-}" | cut -d' ' -f3)" = "$(tailscale ip -4 2>/dev/null || echo none)" ]; then
    # This very connection must end first. The subshell keeps the lock, so the next run waits for it.
    (trap '' HUP && sleep 3 && end_login) </dev/null >/dev/null 2>&1 3<&- 4>&- 5>&- &
  else
    end_login
  fi
}
