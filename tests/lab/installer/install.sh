#!/bin/sh
# Stands in for the script at get.k3s.io: the same variables, files and messages.
set -euf

info() {
  echo '[INFO] ' "$@"
}

fail() {
  echo '[ERROR] ' "$@" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Writes stdin to the file $1.
write_as_root() {
  as_root tee "$1" >/dev/null
}

has() {
  command -v "$1" >/dev/null 2>&1
}

single_quoted() {
  printf "'%s'" "$(printf '%s' "$1" | sed "s/'/'\\\\''/g")"
}

check_host() {
  [ -z "${INSTALL_K3S_COMMIT:-}${INSTALL_K3S_PR:-}" ] || fail 'The lab has no development builds'
  init=systemd
  [ ! -x /sbin/openrc-run ] || init=openrc
  [ "$init" = openrc ] || has systemctl || fail 'Can not find systemd or openrc to use as a process supervisor for k3s'
}

default_role() {
  if [ -z "${K3S_URL:-}" ]; then
    echo server
  elif [ -n "${K3S_TOKEN:-}${K3S_TOKEN_FILE:-}" ]; then
    echo agent
  else
    fail "Defaulted k3s exec command to 'agent' because K3S_URL is defined, but K3S_TOKEN or K3S_TOKEN_FILE is not defined."
  fi
}

choose_names() {
  case ${K3S_URL:-https://} in
    https://*) ;;
    *) fail "Only https:// URLs are supported for K3S_URL (have $K3S_URL)" ;;
  esac

  service=k3s-${INSTALL_K3S_NAME:-$role}
  [ "$role${INSTALL_K3S_NAME:-}" != server ] || service=k3s
  case $service in
    *[!A-Za-z0-9.@:+-]*) fail "Invalid characters for system name: $service" ;;
  esac

  bin_dir=${INSTALL_K3S_BIN_DIR:-/usr/local/bin}
  if [ -z "${INSTALL_K3S_BIN_DIR:-}" ] && ! as_root test -w "$bin_dir" && [ -d /opt/bin ]; then
    bin_dir=/opt/bin
  fi
  unit_dir=${INSTALL_K3S_SYSTEMD_DIR:-/etc/systemd/system}
  unit=$unit_dir/$service.service
  env_file=$unit.env
  if [ "$init" = openrc ]; then
    as_root mkdir -p /etc/rancher/k3s
    unit=/etc/init.d/$service
    env_file=/etc/rancher/k3s/$service.env
  fi
}

# The service restarts only when this changes. config.yaml is not part of it.
fingerprint() {
  as_root sha256sum "$bin_dir/k3s" "$unit" "$env_file" 2>&1 || true
}

digest() {
  sha256sum "$1" | cut -d ' ' -f 1
}

fetch() {
  if has curl; then curl -sfL -o "$2" "$1"; else wget -q -O "$2" "$1"; fi || fail 'Download failed'
}

# As in the original, a channel that cannot be followed ends up as the version.
follow_channel() {
  if has curl; then
    curl -sSL -o /dev/null -w '%{url_effective}' "$1"
  else
    wget -qS -O /dev/null "$1" 2>&1 | grep -i location:
  fi | sed 's|.*/||'
}

choose_release() {
  arch=${ARCH:-$(uname -m)}
  case $arch in
    x86_64 | amd64) arch=amd64 asset=k3s ;;
    aarch64 | arm64) arch=arm64 asset=k3s-arm64 ;;
    s390x) asset=k3s-s390x ;;
    arm*) arch=arm asset=k3s-armhf ;;
    *) fail "Unsupported architecture $arch" ;;
  esac
  has curl || has wget || fail 'Can not find curl or wget for downloading files'

  version=${INSTALL_K3S_VERSION:-}
  if [ -z "$version" ]; then
    channel=${INSTALL_K3S_CHANNEL:-stable}
    info "Finding release for channel $channel"
    version=$(follow_channel "${INSTALL_K3S_CHANNEL_URL:-https://update.k3s.io/v1-release/channels}/$channel")
  fi
  info "Using $version as release"
  release=${INSTALL_K3S_ARTIFACT_URL:-https://github.com/k3s-io/k3s/releases/download}
  release=$release/$(echo "$version" | sed 's/+/%2B/g')
}

install_binary() {
  case ${INSTALL_K3S_BIN_DIR_READ_ONLY:-}:${INSTALL_K3S_SKIP_DOWNLOAD:-} in
    true:* | *:true | *:binary)
      info 'Skipping k3s download and verify'
      [ -x "$bin_dir/k3s" ] || fail "Executable k3s binary not found at $bin_dir/k3s"
      return
      ;;
  esac

  choose_release
  scratch=$(mktemp -d -t k3s-install.XXXXXXXXXX)
  trap 'rm -rf "$scratch"' EXIT
  info "Downloading hash $release/sha256sum-$arch.txt"
  fetch "$release/sha256sum-$arch.txt" "$scratch/sums"
  expected=$(sed -n "s/  *$asset\$//p" "$scratch/sums")
  if [ -x "$bin_dir/k3s" ] && [ "$(digest "$bin_dir/k3s")" = "$expected" ]; then
    info 'Skipping binary downloaded, installed k3s matches hash'
    return
  fi

  info "Downloading binary $release/$asset"
  fetch "$release/$asset" "$scratch/k3s"
  info 'Verifying binary download'
  actual=$(digest "$scratch/k3s")
  [ "$actual" = "$expected" ] || fail "Download sha256 does not match $expected, got $actual"
  info "Installing k3s to $bin_dir/k3s"
  chmod 755 "$scratch/k3s"
  as_root chown root:root "$scratch/k3s"
  as_root mv -f "$scratch/k3s" "$bin_dir/k3s"
}

link_tools() {
  [ "${INSTALL_K3S_SYMLINK:-}" != skip ] || return 0
  for tool in kubectl crictl ctr; do
    if [ "${INSTALL_K3S_SYMLINK:-}" != force ] && [ -e "$bin_dir/$tool" ]; then
      info "Skipping $bin_dir/$tool symlink to k3s, already exists"
    elif [ "${INSTALL_K3S_SYMLINK:-}" != force ] && has "$tool"; then
      info "Skipping $bin_dir/$tool symlink to k3s, command exists in PATH at $(command -v "$tool")"
    else
      info "Creating $bin_dir/$tool symlink to k3s"
      as_root ln -sf k3s "$bin_dir/$tool"
    fi
  done
}

# Writes the script $1: this install's paths, then stdin.
write_script() {
  {
    cat <<'HEADER'
#!/bin/sh
[ "$(id -u)" -eq 0 ] || exec sudo --preserve-env=K3S_DATA_DIR "$0" "$@"
data_dir=${K3S_DATA_DIR:-/var/lib/rancher/k3s}
HEADER
    echo "service=$service bin_dir=$(single_quoted "$bin_dir") unit_dir=$(single_quoted "$unit_dir")"
    echo "unit=$(single_quoted "$unit") env_file=$(single_quoted "$env_file")"
    echo 'set -x'
    cat
  } | write_as_root "$1"
  as_root chmod 755 "$1"
}

write_killall() {
  info "Creating killall script $bin_dir/k3s-killall.sh"
  write_script "$bin_dir/k3s-killall.sh" <<'SCRIPT'
tailscale=$(command -v tailscale)
# The stand-in needs Debian's tools, also where BusyBox's come first.
PATH=/usr/sbin:/usr/bin:$PATH
# k3s's own iptables serve a host that has none.
for folder in "$data_dir"/data/*/bin; do
  [ ! -d "$folder" ] || PATH=$PATH:$folder:$folder/aux
done

for unit in /etc/systemd/system/k3s*.service; do
  [ ! -s "$unit" ] || systemctl stop "${unit##*/}"
done
for script in /etc/init.d/k3s*; do
  [ ! -x "$script" ] || "$script" stop
done

with_descendants() {
  for pid; do
    echo "$pid"
    with_descendants $(pgrep -P "$pid")
  done
}
# The pods of a k3s with another data folder run on.
shims=$(pgrep -f "$data_dir/data/[^/]*/bin/containerd-shim")
[ -z "$shims" ] || kill -9 $(set +x; with_descendants $shims)

findmnt --raw --noheadings --output TARGET | sort -r |
  grep -E '^(/run/k3s|/var/lib/kubelet/(pods|plugins)|/run/netns/cni-)' |
  while read -r target; do
    umount --force "$target" && rm -rf "$target"
  done

pod_links=$(ip -oneline link show master cni0 2>/dev/null | awk -F'[ :@]+' '{ print $2 }')
for link in $pod_links cni0 flannel.1 flannel-v6.1 kube-ipvs0 flannel-wg flannel-wg-v6; do
  ip link delete "$link"
done
# Whoever advertised them.
[ -z "$tailscale" ] || "$tailscale" set --advertise-routes=

# Debian's shims keep their sockets there.
[ -z "$shims" ] || rm -rf /run/containerd

rm -rf /var/lib/cni
# The script's status is that of ip6tables-restore, so 127 where there is none.
for tables in iptables ip6tables; do
  "$tables-save" | grep -Ev 'KUBE-|CNI-' | grep -iv flannel | "$tables-restore"
done
SCRIPT
}

write_uninstall() {
  info "Creating uninstall script $bin_dir/$service-uninstall.sh"
  write_script "$bin_dir/$service-uninstall.sh" <<'SCRIPT'
"$bin_dir/k3s-killall.sh"
if command -v systemctl; then
  systemctl disable "$service"
  systemctl reset-failed "$service"
  systemctl daemon-reload
fi
if command -v rc-update; then rc-update delete "$service" default; fi
rm -f "$unit" "$env_file" "$bin_dir/$service-uninstall.sh"

for other in "$unit_dir"/k3s*.service /etc/init.d/k3s*; do
  [ -e "$other" ] || continue
  echo 'Additional k3s services installed, skipping uninstall of k3s'
  exit 0
done

for tool in kubectl crictl ctr; do
  [ ! -L "$bin_dir/$tool" ] || rm -f "$bin_dir/$tool"
done

# Keeps mount points and the folders above them, but not what is in them, apart from the hidden
# names directly there. As in the original, a mere prefix of a mount point's path counts as one.
clear_out() {
  if [ -d "$1" ] && grep -q " $1" /proc/mounts; then
    for entry in "$1"/*; do clear_out "$entry"; done
  else
    rm -rf "$1"
  fi
}
clear_out "$data_dir"
# These go whole, with whatever is mounted in them.
rm -rf /etc/rancher/k3s /run/k3s /run/flannel /var/lib/kubelet "$bin_dir/k3s" "$bin_dir/k3s-killall.sh"
SCRIPT
}

write_environment() {
  info "env: Creating environment file $env_file"
  as_root install -m 600 /dev/null "$env_file"
  export -p | sed 's/^export //' |
    grep -E '^(K3S_|CONTAINERD_|(HTTPS?|NO)_PROXY=|(https?|no)_proxy=)' | write_as_root "$env_file"
}

write_service() {
  info "$init: Creating service file $unit"
  words=
  for word; do words="$words $(single_quoted "$word")"; done
  if [ "$init" = openrc ]; then write_init_script; else write_unit; fi
}

write_init_script() {
  log=/var/log/$service.log
  write_as_root "$unit" <<SCRIPT
#!/sbin/openrc-run
supervisor=supervise-daemon
respawn_delay=5
respawn_max=0
name=$service
pidfile=/var/run/$service.pid
output_log=$log
error_log=$log
command="$bin_dir/k3s"
command_args="$role$words >>$log 2>&1"

depend() {
  after network-online
  want cgroups
}

set -a
for file in /etc/environment $env_file; do
  [ ! -f "\$file" ] || . "\$file"
done
set +a
SCRIPT
  as_root chmod 755 "$unit"
  echo "$log { missingok notifempty copytruncate }" | tr ' ' '\n' | write_as_root "/etc/logrotate.d/$service"
}

write_unit() {
  write_as_root "$unit" <<UNIT
[Unit]
Description=Lightweight Kubernetes
Wants=network-online.target
After=network-online.target

[Service]
Type=${INSTALL_K3S_TYPE:-notify}
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/sysconfig/%N
EnvironmentFile=-$env_file
ExecStart=$bin_dir/k3s $role$words
KillMode=process
Delegate=yes
TasksMax=infinity
TimeoutStartSec=0
Restart=always
RestartSec=5s

[Install]
WantedBy=multi-user.target
UNIT
}

start_service() {
  [ "${INSTALL_K3S_SKIP_ENABLE:-}" != true ] || return 0
  if [ "$init" = openrc ]; then
    info "openrc: Enabling $service service for default runlevel"
    as_root rc-update add "$service" default >/dev/null
  else
    info "systemd: Enabling $service unit"
    as_root systemctl enable "$unit" >/dev/null
    as_root systemctl daemon-reload
  fi

  [ "${INSTALL_K3S_SKIP_START:-}" != true ] || return 0
  if [ "$(fingerprint)" = "$before" ] && [ "${INSTALL_K3S_FORCE_RESTART:-}" != true ]; then
    info 'No change detected so skipping service start'
    return
  fi
  info "$init: Starting $service"
  if [ "$init" = openrc ]; then as_root "$unit" restart; else as_root systemctl restart "$service"; fi
}

main() {
  case ${1:--} in
    -*) role=$(default_role) ;;
    *) role=$1 && shift ;;
  esac
  check_host
  choose_names
  before=$(fingerprint)

  install_binary
  info 'Skipping installation of SELinux RPM'
  if [ "${INSTALL_K3S_BIN_DIR_READ_ONLY:-}" != true ]; then
    link_tools
    write_killall
    write_uninstall
  fi
  as_root systemctl disable "$service" >/dev/null 2>&1 || true
  as_root rm -f "/etc/systemd/system/$service.service" "/etc/systemd/system/$service.service.env"
  write_environment
  write_service "$@"
  start_service
}

# INSTALL_K3S_EXEC is split by the shell's quoting rules, with other punctuation taken literally.
eval "main $(printf '%s' "${INSTALL_K3S_EXEC:-}" | tr '\n' ' ' | sed 's/[][!#$%&()*;<=>?`{|}]/\\&/g') \"\$@\""
