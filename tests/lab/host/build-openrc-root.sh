#!/bin/sh
# Copies the hosts' root file system $1 to $2, puts OpenRC in systemd's place,
# and adds the shells, firewalls and tools that people's own machines have.
set -eu
umask 022
hosts_root=$1 root=$2

inside() {
  env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive chroot "$root" "$@"
}

cp -a "$hosts_root/." "$root"
mount -t proc proc "$root/proc"
# apt inside needs this machine's way to the mirror.
mount -t tmpfs tmpfs "$root/etc/apt/apt.conf.d"
apt-config dump | grep -i '^Acquire::https\?::' >"$root/etc/apt/apt.conf.d/machine" || true
cp /etc/resolv.conf /etc/hosts "$root/etc/"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"

inside apt-get -q update
inside apt-get -q install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
  openrc fish tcsh zsh opendoas locales ufw firewalld
inside apt-get clean
inside localedef -i de_DE -f UTF-8 de_DE.UTF-8
rm -f "$root/usr/sbin/policy-rc.d" "$root"/var/lib/apt/lists/*_*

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
