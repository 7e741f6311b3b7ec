# Reboots the host once this script has ended, and names the boot that ends.
boot=$(cat /proc/sys/kernel/random/boot_id)

reboot_soon() {
  result rebooting "$boot"
  if [ -x /sbin/openrc-run ]; then
    setsid sh -c 'sleep 1; reboot || openrc-shutdown -r now' >/dev/null 2>&1 9<&- &
  else
    systemd-run -q --on-active=1 --timer-property=AccuracySec=1 systemctl reboot
  fi
}
