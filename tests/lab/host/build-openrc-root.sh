#!/bin/sh
# Puts OpenRC in systemd's place in the root file system $1, and adds a German locale.
set -eu
umask 022
root=$1

chroot "$root" /usr/bin/localedef -i de_DE -f UTF-8 de_DE.UTF-8

rm "$root/lib/systemd/systemd" "$root"/usr/bin/systemctl "$root"/usr/bin/journalctl \
  "$root"/usr/bin/timedatectl "$root"/usr/bin/systemd-run
ln -sf openrc-init "$root/sbin/init"

# Debian's boot scripts would change the machine's kernel.
rm -f "$root"/etc/runlevels/*/* "$root"/etc/init.d/cgroups "$root"/etc/init.d/hwclock.sh \
  "$root"/etc/init.d/kmod "$root"/etc/init.d/procps
echo 'rc_sys="systemd-nspawn"' >>"$root/etc/rc.conf"
cat >"$root/etc/init.d/lab-host" <<'SERVICE'
#!/sbin/openrc-run
start() {
  /usr/lib/k3span-lab/prepare-host.sh && mkdir -p /run/sshd && /usr/sbin/sshd
}
SERVICE
chmod +x "$root/etc/init.d/lab-host"
ln -s /etc/init.d/lab-host "$root/etc/runlevels/boot/"
