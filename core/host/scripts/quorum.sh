# Guards etcd's majority. An API that is down has none to lose, and refuses nothing.
# Data: kubeconfig.

ask() {
  k3s kubectl --kubeconfig "$kubeconfig" --request-timeout 5s get "$@" 2>/dev/null
}

# A Node stays Ready for a while after it has died, so its kubelet is asked. That goes through a
# tunnel, which a server that has just started may lack; a heartbeat since the first look will do.
is_alive() {
  ask --raw "/api/v1/nodes/$1/proxy/healthz" >/dev/null && return
  beat=$(ask lease -n kube-node-lease "$1" -o 'jsonpath={.spec.renewTime}') || return
  case ${beats-} in
    *" $1=$beat "*) return 1 ;;
    *" $1="*) ;;
    *) beats="${beats-} $1=$beat " && return 1 ;;
  esac
}

# Counts the members other than those named.
count_others() {
  others=0 up=0 down=
  for member in $(ask nodes -l node-role.kubernetes.io/etcd -o 'jsonpath={.items[*].metadata.name}'); do
    case " $* " in *" $member "*) continue ;; esac
    others=$((others + 1))
    if is_alive "$member"; then up=$((up + 1)); else down="$down $member"; fi
  done
}

no_quorum() {
  fail "must stay as it is: etcd would lose its quorum, as these servers are down:$down. Repair or remove them first."
}

# Before $node stops for a while. With one or two members any restart loses the quorum.
keep_quorum() {
  for _ in 1 2 3 4; do
    count_others "$node"
    [ $others -lt 2 ] || [ $((up * 2)) -gt $((others + 1)) ] && return
    sleep 4
  done
  no_quorum
}
