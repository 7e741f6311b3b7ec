#!/bin/sh
# Runs at every boot, before sshd.
set -eu
lab=/usr/lib/k3span-lab

first_boot() {
  ssh-keygen -q -N '' -t rsa -b 2048 -f /etc/ssh/ssh_host_rsa_key
  ssh-keygen -A
  install -d -o lab -g lab -m 700 /home/lab/.ssh
  install -o lab -g lab -m 600 "$lab/lab.pub" /home/lab/.ssh/authorized_keys
  "$lab/list-modules.sh"
  touch "$lab/booted"
}

# The kubelet insists on these machine-wide settings. It gets files of its own to read instead.
pretend_sysctl() {
  copy=/run/k3span-lab/$1
  mkdir -p "${copy%/*}"
  echo "$2" >"$copy"
  mount --bind "$copy" "/proc/sys/$1"
}

[ -e "$lab/booted" ] || first_boot

pretend_sysctl vm/overcommit_memory 1
pretend_sysctl vm/panic_on_oom 0
pretend_sysctl kernel/panic 10
pretend_sysctl kernel/panic_on_oops 1
pretend_sysctl kernel/keys/root_maxkeys 1000000
pretend_sysctl kernel/keys/root_maxbytes 25000000

# Under OpenRC a second sysfs hides the control groups.
[ ! -x /sbin/openrc-run ] || umount /sys
for hierarchy in $(findmnt --raw --noheadings --types cgroup --output TARGET); do
  mount -o remount,bind,rw "$hierarchy"
done
mount --make-rshared /
