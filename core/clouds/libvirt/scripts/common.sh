# Starts every script. They run where Pulumi does, and reach the hypervisor by virsh alone.
# Data: subject, uri. $1 is the action.
set -euf
umask 077
export LC_ALL=C

fail() {
  printf 'k3span: %s: %s\n' "$subject" "$*" >&2
  exit 1
}

need() {
  command -v "$1" >/dev/null || fail "$1 is not installed where Pulumi runs. Install $2."
}

virsh_within() {
  limit=$1
  shift
  timeout "$limit" virsh --quiet --connect "$uri" "$@" </dev/null && return
  [ $? != 124 ] || echo "virsh $1 had no answer within $limit s." >&2
  return 1
}

try() {
  virsh_within 120 "$@"
}

must() {
  try "$@" || fail "virsh $1 failed on ${uri%%\?*}. Mend what it reports above, and run this again."
}

# Asks for a whole list, since a failed look-up of one name may as well be a lost connection.
listed() {
  wanted=$1
  shift
  names=$(must "$@") || exit 1
  printf '%s\n' "$names" | sed 's/^ *//; s| */.*||; s/ *$//' | grep -qxF -e "$wanted"
}

# Prints one value of the table that a command such as dominfo gives.
field() {
  label=$1
  shift
  table=$(must "$@") || exit 1
  printf '%s\n' "$table" | awk -F ': +' -v label="$label" '$1 == label { sub(/ .*/, "", $2); print $2 }'
}

# Runs a command every two seconds until it succeeds, for at most $1 seconds.
wait_for() {
  deadline=$(($(date +%s) + $1))
  shift
  until "$@"; do
    [ "$(date +%s)" -lt "$deadline" ] || return 1
    sleep 2
  done
}

# Pulumi stores nothing of a failed create, so a script names in $undo what takes its work back.
undo=:
finish() {
  status=$?
  [ $status = 0 ] || ("$undo") >&2 || echo "k3span: $subject: run this again to clean up." >&2
  rm -rf "$work"
  exit $status
}

need virsh "libvirt's client programs"
need timeout "GNU coreutils"
work=$(mktemp -d)
trap finish EXIT
trap 'exit 1' HUP INT PIPE TERM
try uri >/dev/null ||
  fail "cannot connect to ${uri%%\?*}. Check that libvirt runs there and that virsh reaches it without a prompt."
