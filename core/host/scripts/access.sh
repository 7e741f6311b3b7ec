#!/bin/sh
# read: gives a server's kubeconfig, and the hash by which joining nodes know its CA.
# Data: kubeconfig, data_dir.
. ./prelude.sh

for file in "$kubeconfig" "$data_dir/server/token"; do
  [ -s "$file" ] || fail "$file is missing. See 'k3span logs $node'."
done
result kubeconfig "$(base64 <"$kubeconfig" | tr -d '\n')"
result ca_hash "$(sed 's/^K10//; s/::.*//' "$data_dir/server/token")"
