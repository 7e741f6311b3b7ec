#!/bin/sh
# cloud-init's two stages: `login` before sshd starts, and `final` while it already answers.
set -eu
cd /var/lib/cloud/instance

login() {
  [ ! -e boot-finished ] || return 0
  user=$(cat user)
  if [ "$user" != root ]; then
    useradd --create-home --shell /bin/bash --password '*' "$user"
    echo "$user ALL=(ALL) NOPASSWD:ALL" >/etc/sudoers.d/90-cloud-init-users
  fi
  home=$(getent passwd "$user" | cut -d: -f6)
  install -d -o "$user" -g "$user" -m 700 "$home/.ssh"
  install -o "$user" -g "$user" -m 600 authorized_keys "$home/.ssh/authorized_keys"
}

final() {
  sleep 4
  status="done"
  if [ ! -e boot-finished ]; then
    chmod 700 user-data.sh
    ./user-data.sh >/var/log/cloud-init-output.log 2>&1 || status=error
  fi
  touch boot-finished
  mkdir -p /run/cloud-init
  echo $status >/run/cloud-init/result
}

"$1"
