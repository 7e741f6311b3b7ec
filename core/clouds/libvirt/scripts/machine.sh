# Makes one virtual machine, with its disk and its cloud-init seed, and reports its id and address.
# Data: base, disk_gib, kvm_xml, emulated_xml, meta_data, user_data, vendor_data, network_config,
# address (if it is fixed), boot_timeout.
. ./parts.sh

make_seed() {
  tool=$(command -v xorrisofs || command -v genisoimage || command -v mkisofs) ||
    fail "cloud-init's disk needs xorrisofs, genisoimage or mkisofs where Pulumi runs. Install one."
  mkdir "$work/seed"
  printf %s "$meta_data" >"$work/seed/meta-data"
  printf %s "$user_data" >"$work/seed/user-data"
  printf %s "$vendor_data" >"$work/seed/vendor-data"
  [ -z "$network_config" ] || printf %s "$network_config" >"$work/seed/network-config"
  "$tool" -quiet -J -R -V cidata -o "$work/seed.iso" "$work/seed"
  upload "$seed" "$work/seed.iso"
}

make_disk() {
  disk_bytes=$((disk_gib * gib))
  has_volume "$base" || fail "the pool $pool has no volume $base. Check 'baseVolume' and 'image'."
  base_bytes=$(field Capacity vol-info --bytes --pool "$pool" --vol "$base")
  [ "$base_bytes" -le "$disk_bytes" ] ||
    fail "its image is larger than a disk of $disk_gib GiB. Raise 'diskSize'."
  format=$(must vol-dumpxml --pool "$pool" --vol "$base" | sed -n "s/.*<format type='\([^']*\)'.*/\1/p" | head -n 1)
  must vol-create-as --pool "$pool" --name "$disk" --capacity "$disk_bytes" --allocation 0 \
    --format qcow2 --backing-vol "$base" --backing-vol-format "$format"
}

# By path, because AppArmor's helper cannot follow a disk that names a pool.
attach() {
  path=$(must vol-path --pool "$pool" --vol "$1")
  shift
  must attach-disk "$domain" "$path" "$@" --config --sourcetype file --targetbus virtio --driver qemu
}

define() {
  capabilities=$(must capabilities)
  case $capabilities in
    *"<domain type='kvm'"*) printf %s "$kvm_xml" ;;
    *) printf %s "$emulated_xml" ;;
  esac >"$work/domain.xml"
  must define "$work/domain.xml"
  attach "$disk" vda --subdriver qcow2
  attach "$seed" vdb --subdriver raw --mode readonly
}

find_address() {
  running || fail "it stopped while it booted. See /var/log/libvirt/qemu/$domain.log on the hypervisor."
  for origin in lease agent; do
    address=$(try domifaddr "$domain" --full --source $origin 2>/dev/null |
      awk -v mac="$mac" '$2 == mac && $3 == "ipv4" && $4 !~ /^169\.254\./ { sub("/.*", "", $4); print $4; exit }')
    [ -z "$address" ] || return 0
  done
  return 1
}

create() {
  require_pool
  [ -z "$network" ] || listed "$network" net-list --name ||
    fail "the network $network is missing or inactive. Start it, or leave out 'network'."
  undo=remove_machine
  # Starting by itself is the last step, so a domain without it is what a killed run left.
  if ! listed "$domain" list --all --autostart --name; then
    remove_machine
    make_disk
    make_seed
    define
    must autostart "$domain"
  fi
  running || must start "$domain"

  mac=$(mac_address)
  [ -n "$address" ] || wait_for "$boot_timeout" find_address ||
    fail "neither a DHCP lease nor the guest agent gave its address within $boot_timeout s." \
      "Check that the image boots with cloud-init and that the network has DHCP, or raise 'bootTimeout'."
  if $own_network && ! reserved; then
    change_reservation add-last "<host mac='$mac' ip='$address'/>"
  fi
  id=$(must domuuid "$domain")
  printf 'k3span-result %s\n' "id=$id" "address=$address"
}

"$1"
