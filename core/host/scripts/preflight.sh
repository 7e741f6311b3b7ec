#!/bin/sh
# check: fails, changing nothing, if host.sh could not give the host a working k3s of $version.
# check-release: the same, for only what depends on the release.
# check-vip: fails if the server could not hold $vip.
# Data: those of host.sh, host-checks.sh and vip-checks.sh.
. ./prelude.sh
. ./claim.sh
. ./host-checks.sh
. ./vip-checks.sh

await_boot() {
  # Its status is not checked: it also reports errors that do k3s no harm.
  if has cloud-init; then timeout "$time_limit" cloud-init status --wait >/dev/null 2>&1 || [ $? != 124 ]; fi ||
    fail "cloud-init has not finished after ${time_limit}s. See /var/log/cloud-init-output.log, or raise timeouts.install."
  # Some clouds attach the private network late.
  deadline=$(($(date +%s) + time_limit))
  while [ -n "$private_address" ] && [ -z "$(ip -o addr show to "$private_address")" ]; do
    [ "$(date +%s)" -lt $deadline ] ||
      fail "its private address $private_address is on no interface after ${time_limit}s. Reboot the machine, and run this again."
    sleep 1
  done
}

[ "$on_cloud" = false ] || await_boot
refuse_others
[ -z "${vip-}" ] || check_vip
[ "$1" != check-vip ] || exit 0
[ -z "$claim" ] || ! k3s --version 2>&1 | grep -qF " $version " || exit 0

problems=
check_release
if [ "$1" = check ]; then
  check_host
  # On a host that is this node's, these would find its own k3s.
  [ -n "$claim" ] || check_vacancy
fi
[ -z "$problems" ] || fail "the host is not ready for k3s $version. With fixHosts, k3span mends what it can:$problems"
