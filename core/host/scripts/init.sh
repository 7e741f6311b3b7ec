# k3s as a service of systemd or, where k3s's installer would choose it, of OpenRC.
# Data: service; healthz_port, if the kubelet has another.
. ./kubectl.sh

kubelet_runs() {
  [ "${healthz_port-}" = 0 ] ||
    k3s kubectl -s "http://127.0.0.1:${healthz_port:-10248}" --request-timeout 5s get --raw /healthz >/dev/null 2>&1
}

# $1: start, which does not wait; stop; enable; disable; state, which prints systemd's word for it.
svc() {
  if [ -x /sbin/openrc-run ]; then
    case $1 in
      enable) rc-update -q add "$service" default ;;
      disable) rc-update -q del "$service" default 2>/dev/null || : ;;
      # OpenRC hears nothing from k3s. The kubelet is the last part of it to start.
      state)
        if ! rc-service -q "$service" status; then echo inactive
        elif kubelet_runs; then echo active
        else echo activating; fi 2>/dev/null
        ;;
      # The supervisor must not hold the lock or the connection.
      *) rc-service -q "$service" "$1" >/dev/null 2>&1 9<&- ;;
    esac
  else
    case $1 in
      start) systemctl start --no-block "$service" ;;
      state) systemctl is-active "$service" || : ;;
      *) systemctl -q "$1" "$service" ;;
    esac
  fi
}

is_active() {
  [ "$(svc state)" = active ]
}
