# Checks that k3s can run here. Each changes nothing, and adds what it finds to $problems, with the fix.
# Data: server_address, data_dir, offline, proxy; overlay, flannel's kernel module if it has one;
#   in_tailnet; needs_cgroup_v2; ports, as "tcp:6443 udp:8472"; ranges, as "cluster-cidr=10.42.0.0/16".

installer=https://get.k3s.io
[ -z "$proxy" ] || export https_proxy="$proxy" http_proxy="$proxy"

problem() {
  problems="$problems$(printf '\n  - %s' "$*")"
}

has_memory_cgroup() {
  grep -qsw memory /sys/fs/cgroup/cgroup.controllers || { grep -qs '^memory.*1$' /proc/cgroups && [ -d /sys/fs/cgroup/memory ]; }
}

has_overlay_module() {
  [ -z "$overlay" ] || [ -d "/sys/module/$overlay" ] || modprobe -qn "$overlay" 2>/dev/null
}

check_overlay_module() {
  has_overlay_module && return
  if [ "$overlay" = wireguard ]; then
    problem "The kernel has no WireGuard. Install its extra modules, or set 'reach: private' if all nodes share a network."
  else
    problem "The kernel has no VXLAN. Install its extra modules: on a Raspberry Pi with Ubuntu, linux-modules-extra-raspi."
  fi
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
  # k3s unpacks its programs there.
  program=$(mktemp "$folder/.k3span.XXXXXX" 2>/dev/null) || return 0
  chmod +x "$program"
  "$program" 2>/dev/null || problem "$folder is mounted noexec, and k3s runs its programs from there. Mount it with exec, or set data-dir."
  rm "$program"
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

# The host's firewall rules, if they drop what they do not name.
dropping_rules() {
  rules=$( (nft list ruleset; iptables-save) 2>/dev/null) || :
  ! echo "$rules" | grep -Eq 'hook input.*policy drop|table inet firewalld|^:INPUT DROP|^-A INPUT -j (REJ|DROP)' || echo "$rules"
}

# Behind a closed firewall a node turns Ready, and its pods reach no other node's.
# No script can judge every ruleset, so this one only looks for a sign that it was written with k3s in mind.
check_firewall() {
  port=8472
  [ "$overlay" != wireguard ] || port=51820
  rules=$(dropping_rules)
  # Tailscale admits its own traffic.
  [ -n "$rules" ] && [ "${in_tailnet-}" != true ] || return 0
  echo "$rules" | grep -Eqw "$port|cni0|10.42.0.0" ||
    problem "Its firewall has no rule for the pods' UDP port $port. Open the ports in k3span's docs/security.md."
}

# Offline, the installer neither fetches SELinux's policy nor says so, and an old one minds NetworkManager.
check_offline_install() {
  [ "$offline" = true ] || return 0
  [ "$(getenforce 2>/dev/null)" != Enforcing ] || [ "$skip_selinux" = true ] || [ -f /usr/share/selinux/packages/k3s.pp ] ||
    problem "SELinux is enforcing, and has no policy for k3s. Install the package k3s-selinux."
  ! grep -qs nm-cloud-setup /var/cache/k3span/install.sh || ! systemctl -q is-enabled nm-cloud-setup.service 2>/dev/null ||
    problem "The install.sh of k3s.source is too old for a host with nm-cloud-setup. Download it again."
}

check_ports() {
  listening=$( (ss -lntup || netstat -lntup) 2>/dev/null) || :
  for port in $ports; do
    holder=$(echo "$listening" | awk -v port="^${port%:*}.*:${port#*:} " '$0 ~ port { print $NF; exit }')
    [ -z "$holder" ] || problem "k3s needs ${port%:*} port ${port#*:}, and another program has it: $holder. Stop or move that."
  done
}

# A network of the host's inside one of the cluster's ranges would be cut off from it.
check_ranges() {
  for range in $ranges; do
    own=$(ip -o addr show to "${range#*=}" | awk '$2 !~ /^(cni0|flannel|kube-)/ { sub("/.*", "", $4); print $4 " of " $2; exit }')
    [ -z "$own" ] || problem "Its address $own is inside ${range%=*} ${range#*=}, which is fixed when a cluster is made." \
      "Give a new cluster another k3s.config.${range%=*}, or the host another address."
  done
}

check_drop_ins() {
  for file in $(find /etc/rancher/k3s/config.yaml.d/ -maxdepth 1 ! -type d -iname '*.y*ml' 2>/dev/null | tr ' ' '?'); do
    problem "$file would override the node's config. Move its keys into that, and delete it."
  done
}

check_vacancy() {
  check_ports
  check_drop_ins
  ! has ip || check_ranges
}

check_release() {
  [ "$needs_cgroup_v2" = false ] || [ -f /sys/fs/cgroup/cgroup.controllers ] ||
    problem "It has cgroup v1, on which Kubernetes 1.35 and later do not start. Add 'systemd.unified_cgroup_hierarchy=1'" \
      "to the kernel's command line and reboot, or add 'fail-cgroupv1=false' to kubelet-arg."
  check_disk
}

check_host() {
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
  check_overlay_module
  check_offline_install
  check_clock
  check_firewall
  if ! has ip; then
    problem "The ip command is missing. Install iproute2."
  elif [ -z "$(ip route show default; ip -6 route show default)" ]; then
    problem "There is no default route. Add one: k3s needs it even offline."
  elif [ -n "$server_address" ] && ! ip route get "$server_address" >/dev/null 2>&1; then
    problem "There is no route to the server at $server_address. Add one, or correct that address."
  fi
}
