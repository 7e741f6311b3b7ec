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

# Runs the command line $1. Where sudo insists on a terminal, it gets one that no data goes through.
elevate() {
  if [ -z "$tty" ]; then eval "$1"; else SHELL=/bin/sh script -qec "$1 <&3 >&4 2>&5" /dev/null 3<&0 4>&1 5>&2 </dev/null >/dev/null; fi
}

if [ "$(id -u)" != 0 ]; then
  loader="/bin/sh -c 'input=\$(/bin/cat); eval \"\$input\"' k3span $1"
  input="PATH=\$PATH:/bin:/usr/bin SSH_CONNECTION='${SSH_CONNECTION-}';$input"
  tty='' sudo='sudo -kn'
  has sudo || { has doas && sudo='doas -n'; } || fail "sudo is not installed. Install it, or log in as root."
  case $($sudo /bin/sh -c : 2>&1) in *'have a tty'*) ! has script || tty=yes ;; esac
  if reason=$(elevate "$sudo /bin/sh -c :" 2>&1); then
    printf '%s\n' "$input" | elevate "$sudo $loader"
    exit
  fi
  [ -n "$sudo_password" ] || fail "$reason. Set ssh.sudoPassword, or allow sudo without one."
  # Tried alone first, or sudo would take the input's lines for further guesses.
  printf '%s\n' "$sudo_password" | elevate 'sudo -kS /bin/sh -c :' 2>/dev/null ||
    fail "sudo refused. Check ssh.sudoPassword, and that $(id -un) may use sudo."
  printf '%s\n' "$sudo_password" "$input" | elevate "sudo -kSp '' $loader"
  exit
fi

# A step that has begun finishes even if the connection drops. Unless PIPE is ignored and not just
# caught, the first program to print a warning then dies of it.
[ "$1" = look ] || { trap : HUP && trap '' PIPE; }

# These actions change nothing on this host, so they wait for no one and hold no one up.
if [ "$1" != look ] && [ "$1" != drain ] && [ "$1" != resume ]; then
  # Locking a folder that only root can open leaves no file behind.
  exec 9<~root
  timeout 900 flock 9 || fail "an earlier run is still at work on the host. Try again later."
fi

# k3s's uninstaller removes this folder, so the notes never outlive what they describe.
# shellcheck disable=SC2034
notes=/etc/rancher/k3s/k3span
