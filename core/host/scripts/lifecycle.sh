#!/bin/sh
# Steps on a node's own host, around a start of k3s by service.sh.
# look: tells whether a server has its data.
# rotate-certs, rotate-token: as k3s's own commands.
# save-tokens: after a start, puts a changed agent token in the datastore, as only a rotation does.
# Data: those of host.sh and service.sh, old_token, new_token, first.
. ./prelude.sh
. ./init.sh
. ./quorum.sh
. ./datastore.sh

rotate_certs() {
  [ "$service" = k3s-agent ] || keep_quorum
  svc stop
  log=$(k3s certificate rotate --data-dir "$data_dir" 2>&1) && return
  svc start
  fail "k3s could not rotate its certificates: $(echo "$log" | tail -n3)"
}

# What `k3s token rotate` does, which takes the new token only on its command line.
put_token() {
  has curl || fail "needs curl to change the token. Install it."
  login=$(printf 'server:%s' "$1" | base64 | tr -d '\n')
  printf '{"newToken": "%s"}' "$(printf %s "$2" | sed 's/["\\]/\\&/g')" >"$notes/request"
  log=$(echo "header = \"Authorization: Basic $login\"" | curl -fsS -m60 -K- -X PUT --data-binary "@$notes/request" --noproxy '*' \
    --cacert "$data_dir/server/tls/server-ca.crt" "$(sed -n 's/^ *server: //p' "$kubeconfig")/v1-k3s/token" 2>&1) || refused=yes
  rm "$notes/request"
  [ -z "${refused-}" ] || fail "k3s did not take the token: $log"
}

rotate_token() {
  ! grep -qs "^$token_sum" "$notes/retired-tokens" ||
    fail "this token has been retired. Run 'k3span rotate-token' to finish its rotation."
  keep_quorum
  if [ "$first" = true ] && [ "$(sed 's/^K10[^:]*::[^:]*://' "$data_dir/server/token")" != "$new_token" ]; then
    put_token "$old_token" "$new_token"
  fi
  # With the old one, this server would never start again.
  printf %s "$old_token" | sha256sum >>"$notes/retired-tokens"
  # k3s exits if this copy is newer than the datastore's, from which it makes it again.
  rm -f "$data_dir/server/cred/passwd"
}

case $1 in
  look) ! has_data || result data yes ;;
  rotate-certs) rotate_certs ;;
  rotate-token) rotate_token ;;
  save-tokens) put_token "$new_token" "$new_token" ;;
esac
