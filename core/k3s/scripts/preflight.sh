# Checks that k3s can run here, changing nothing, and reports every problem with its fix.
# Data: wireguard, server_address, data_dir, offline, proxy.

installer=https://get.k3s.io
[ -z "$proxy" ] || export https_proxy="$proxy" http_proxy="$proxy"

problem() {
  problems="$problems$(printf '\n  - %s' "$*")"
}

has_memory_cgroup() {
  grep -qsw memory /sys/fs/cgroup/cgroup.controllers || { grep -qs '^memory.*1$' /proc/cgroups && [ -d /sys/fs/cgroup/memory ]; }
}

has_wireguard() {
  [ "$wireguard" = false ] || [ -d /sys/module/wireguard ] || modprobe -qn wireguard 2>/dev/null
}

check_cgroups() {
  has_memory_cgroup && return
  where="the kernel's command line"
  for file in /boot/cmdline.txt /boot/firmware/cmdline.txt; do
    [ ! -f $file ] || where="the line in $file"
  done
  problem "The memory cgroup is off. Add 'cgroup_memory=1 cgroup_enable=memory' to $where, and reboot."
}

check_disk() {
  folder=$data_dir
  until [ -d "$folder" ]; do folder=$(dirname "$folder"); done
  free=$(df -Pm "$folder" | awk 'END { print $4 }')
  [ "$free" -ge 1024 ] || problem "$folder has $free MiB free. k3s needs 1024."
}

check_clock() {
  [ "$offline" = false ] || return 0
  # Unverified, because a wrong clock is what makes verification fail.
  headers=$( (curl -skI -m10 "$installer" || wget -S --spider --no-check-certificate -T10 -t1 "$installer") 2>&1) || return 0
  sent=$(echo "$headers" | sed -n 's/^ *[Dd]ate: //p' | head -n1)
  [ -n "$sent" ] || return 0
  # A cache may keep the first answer's date, and then says how old it is.
  age=$(echo "$headers" | sed -n 's/^ *[Aa]ge: \([0-9]*\).*/\1/p' | head -n1)
  skew=$(($(date +%s) - $(date -d "$sent" +%s 2>/dev/null || date -uD '%a, %d %b %Y %T' -d "${sent% *}" +%s)))
  [ $((skew >= -120 && skew <= 120 + ${age:-0})) = 1 ] ||
    problem "The clock is off by $skew s. Turn on NTP, as with 'timedatectl set-ntp true'."
}

# Behind a closed firewall a node turns Ready, and its pods reach no other node's.
# No script can judge every ruleset, so this one only looks for a sign that it was written with k3s in mind.
check_firewall() {
  port=8472
  [ "$wireguard" = false ] || port=51820
  rules=$( (nft list ruleset; iptables-save) 2>/dev/null) || :
  echo "$rules" | grep -Eq 'hook input.*policy drop|table inet firewalld|^:INPUT DROP|^-A INPUT -j (REJ|DROP)' || return 0
  echo "$rules" | grep -Eqw "$port|cni0|10.42.0.0" ||
    problem "Its firewall has no rule for the pods' UDP port $port. Open the ports in k3span's docs/security.md."
}

preflight() {
  problems=
  if [ -x /sbin/openrc-run ]; then
    [ -d /run/openrc ] || problem "OpenRC is installed but not running, and k3s would use it. Uninstall it."
  else
    [ -d /run/systemd/system ] || problem "Neither systemd nor OpenRC is running, and k3s needs one."
  fi
  case $(uname -m) in
    x86_64 | aarch64 | arm64 | armv[78]*) ;;
    *) problem "k3s is not built for $(uname -m). Use amd64, arm64 or armv7." ;;
  esac
  has curl || has wget || problem "Neither curl nor wget is installed. Install one."
  check_cgroups
  has_wireguard ||
    problem "The kernel has no WireGuard. Install its extra modules, or set 'reach: private' if all nodes share a network."
  check_disk
  check_clock
  check_firewall
  if ! has ip; then
    problem "The ip command is missing. Install iproute2."
  elif [ -z "$(ip route show default; ip -6 route show default)" ]; then
    problem "There is no default route. Add one: k3s needs it even offline."
  elif [ -n "$server_address" ] && ! ip route get "$server_address" >/dev/null 2>&1; then
    problem "There is no route to the server at $server_address. Add one, or correct that address."
  fi
  [ -z "$problems" ] || fail "the host is not ready for k3s. With fixHosts, k3span mends what it can:$problems"
}
