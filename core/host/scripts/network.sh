#!/bin/sh
# look: tells whether flannel runs here, and whether the node has passed its check after joining.
#   With $probes, a line "ID URL" for each, it asks them from the pods' network instead.
# passed: notes that it has.
# Data: data_dir, probes; dns, the address that names are looked up at.
. ./prelude.sh

plugins=$data_dir/data/current/bin

# $1: ADD or DEL, as containerd calls it for a pod.
cni() {
  echo '{"name": "cbr0", "cniVersion": "1.0.0", "type": "flannel",
    "delegate": {"hairpinMode": true, "forceAddress": true, "isDefaultGateway": true}}' |
    CNI_COMMAND=$1 CNI_CONTAINERID=k3span-probe-$$ CNI_NETNS=/proc/$sandbox/ns/net CNI_IFNAME=eth0 CNI_PATH=$plugins \
      PATH=$PATH:$plugins:$plugins/aux timeout 30 "$plugins/flannel"
}

in_sandbox() {
  nsenter -t "$sandbox" -m -n "$@"
}

close_sandbox() {
  cni DEL >/dev/null 2>&1 || :
  kill "$sandbox"
  rm -r "$work"
}

# A pod without a container, and so without an image: its network, and the host's programs.
open_sandbox() {
  mkfifo "$work/ready"
  # shellcheck disable=SC2016
  unshare -mn sh -c 'mount --make-rprivate /; echo >"$0"; exec sleep 300' "$work/ready" >/dev/null 2>&1 &
  sandbox=$!
  trap close_sandbox EXIT
  trap exit HUP PIPE TERM
  timeout 10 cat "$work/ready" >/dev/null || { echo "unshare failed" && return 1; }
  cni ADD || return
  [ -n "$dns" ] || return 0
  printf 'nameserver %s\noptions timeout:1 attempts:2\n' "$dns" >"$work/resolv.conf"
  in_sandbox mount --bind "$work/resolv.conf" /etc/resolv.conf
}

# kubectl is the one client that every node has. It gets no credentials, so any answer is a refusal.
probe() {
  outcome=$(GODEBUG=netdns=go in_sandbox k3s kubectl --kubeconfig /dev/null --server "${2%/*}" --insecure-skip-tls-verify \
    --username nobody --password none --request-timeout 4s get --raw "/${2##*/}" 2>&1) && outcome=answered
  result "probe-$1" "$(echo "$outcome" | tail -n1 | sed 's/xxxxx*/x/g' | cut -c-400)"
}

ask_probes() {
  unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
  work=$(mktemp -d)
  if ! open_sandbox >"$work/log" 2>&1; then
    result no_sandbox "$(tr -s '\n ' ' ' <"$work/log" | cut -c-300)."
    return
  fi
  printf '%s\n' "$probes" | {
    while read -r id url; do probe "$id" "$url" & done
    wait
  }
}

describe() {
  [ ! -f "$notes/network-checked" ] || result checked yes
  grep -qs '"flannel"' "$data_dir/agent/etc/cni/net.d/10-flannel.conflist" && [ -x "$plugins/flannel" ] || return 0
  if [ -s /run/flannel/subnet.env ]; then result flannel running; else result flannel starting; fi
}

if [ "$1" = passed ]; then
  : >"$notes/network-checked"
elif [ -n "$probes" ]; then
  ask_probes
else
  describe
fi
