# What a machine has on the hypervisor beside its domain, and how all of it is removed.
# Data: network (unless on a bridge), own_network.
. ./common.sh
. ./volumes.sh
. ./domain.sh

seed=$domain.seed.iso

mac_address() {
  must dumpxml "$domain" | sed -n "s/.*<mac address='\([^']*\)'.*/\1/p" | head -n 1
}

reserved() {
  reservations=$(must net-dumpxml "$network") || exit 1
  case $reservations in *"<host mac='$mac'"*) ;; *) return 1 ;; esac
}

# Without --live, a running network would learn of it only when it next starts.
change_reservation() {
  live=
  ! listed "$network" net-list --name || live=--live
  must net-update "$network" "$1" ip-dhcp-host "$2" --config $live
}

remove_machine() {
  if listed "$domain" list --all --name; then
    stopped || must destroy "$domain"
    mac=$(mac_address)
    if $own_network && listed "$network" net-list --all --name && reserved; then
      change_reservation delete "<host mac='$mac'/>"
    fi
    must undefine "$domain" --managed-save --snapshots-metadata
  fi
  listed "$pool" pool-list --all --name || return 0
  remove_volume "$seed"
  remove_volume "$disk"
}
