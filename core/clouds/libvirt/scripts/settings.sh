# Gives an existing machine its tags and its size. Only a new size restarts it.
# Data: pool, memory_mib, vcpus, disk_gib, boot_timeout, tags_namespace, tags_xml.
. ./common.sh
. ./domain.sh

disk_bytes=$((disk_gib * gib))

agent_answers() {
  try domtime "$domain" >/dev/null 2>&1
}

# A guest that is still booting misses the request, so it is repeated.
shut_down() {
  stopped && return
  try shutdown "$domain" 2>/dev/null
  stopped
}

resize() {
  had_agent=false
  ! agent_answers || had_agent=true
  wait_for 300 shut_down || fail "it did not shut down within 300 s. Stop it, and run this again."
  must setmaxmem "$domain" "${memory_mib}MiB" --config
  must setmem "$domain" "${memory_mib}MiB" --config
  must setvcpus "$domain" "$vcpus" --config --maximum
  must setvcpus "$domain" "$vcpus" --config
  [ "$disk_now" = "$disk_bytes" ] || must vol-resize --pool "$pool" --vol "$disk" --capacity "$disk_bytes"
  must start "$domain"
  ! $had_agent || wait_for "$boot_timeout" agent_answers ||
    fail "it did not come back within $boot_timeout s. Look at it with 'virsh console $domain'."
}

apply() {
  listed "$domain" list --all --name || fail "its domain $domain is gone. Run 'k3span replace', or remove the node."
  live=
  stopped || live=--live
  must metadata "$domain" --uri "$tags_namespace" --key k3span --set "$tags_xml" --config $live

  memory_now=$(field 'Max memory' dominfo "$domain")
  vcpus_now=$(field 'CPU(s)' dominfo "$domain")
  disk_now=$(field Capacity vol-info --bytes --pool "$pool" --vol "$disk")
  [ "$disk_now" -le "$disk_bytes" ] ||
    fail "its disk cannot shrink. Set 'diskSize' to $((disk_now / gib)) or more."
  # A stopped machine may be one that a killed run left half resized.
  if stopped || [ "$memory_now $vcpus_now $disk_now" != "$((memory_mib * 1024)) $vcpus $disk_bytes" ]; then
    resize
  fi
}

"$1"
