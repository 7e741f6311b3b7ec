# Starts every script: becomes root, and waits for any earlier run on this host.
# Data: node, sudo_password. $input is all that came on stdin, and $1 is the action.
set -euf
umask 077
export LC_ALL=C PATH="$PATH:/usr/local/bin:/opt/bin:/usr/sbin:/sbin"

fail() {
  printf 'k3span: node %s: %s\n' "$node" "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

result() {
  echo "k3span-result $1=$2"
}

if [ "$(id -u)" != 0 ]; then
  # shellcheck disable=SC2016
  loader='input=$(cat); eval "$input"'
  input="SSH_CONNECTION='${SSH_CONNECTION-}';$input"
  has sudo || fail "sudo is not installed. Install it, or log in as root."
  if reason=$(sudo -kn sh -c : 2>&1); then
    printf '%s\n' "$input" | sudo -n sh -c "$loader" k3span "$1"
    exit
  fi
  [ -n "$sudo_password" ] || fail "$reason. Set ssh.sudoPassword, or allow sudo without one."
  # Tried alone first, or sudo would take the input's lines for further guesses.
  printf '%s\n' "$sudo_password" | sudo -kS sh -c : 2>/dev/null ||
    fail "sudo refused. Check ssh.sudoPassword, and that $(id -un) may use sudo."
  printf '%s\n' "$sudo_password" "$input" | sudo -kSp '' sh -c "$loader" k3span "$1"
  exit
fi

# These actions change nothing on this host, so they wait for no one and hold no one up.
if [ "$1" != look ] && [ "$1" != drain ] && [ "$1" != resume ]; then
  # A step that has begun finishes even if the connection drops.
  trap : HUP PIPE
  # Locking a folder that only root can open leaves no file behind.
  exec 9<~root
  timeout 900 flock 9 || fail "an earlier run is still at work on the host. Try again later."
fi

# k3s's uninstaller removes this folder, so the notes never outlive what they describe.
# shellcheck disable=SC2034
notes=/etc/rancher/k3s/k3span
