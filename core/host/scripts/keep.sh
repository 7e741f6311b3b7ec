#!/bin/sh
# save: keeps the scripts that the node's Commands run, unless the host is another's.
# Data: those of claim.sh; folder, host_script, service_script.
. ./prelude.sh
. ./claim.sh

refuse_others
# A Command reads them as the login user, before it becomes root. They hold no secret.
umask 022
mkdir -p "$folder"
keep() {
  printf '%s\n' "$2" >"$folder/$1.new"
  mv "$folder/$1.new" "$folder/$1"
}
keep host.sh "$host_script"
keep service.sh "$service_script"
