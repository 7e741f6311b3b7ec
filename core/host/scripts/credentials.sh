# Renews a node's credentials around a start. That is one run with the start, since k3s could not
# start again if it were left between the two.
# Data: data_dir, kubeconfig; on a server token and is_bootstrap.

# While k3s is stopped.
rotate_certs() {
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

# While k3s runs with the old config. An earlier run may have done it already.
rotate_token() {
  old_token=$(sed 's/^K10[^:]*::[^:]*://' "$data_dir/server/token" 2>/dev/null) || return 0
  if [ "$old_token" != "$token" ]; then
    [ "$is_bootstrap" = false ] || put_token "$old_token" "$token"
    # With the old one, this server would never start again.
    printf %s "$old_token" | sha256sum >>"$notes/retired-tokens"
  fi
  # k3s exits if this copy is newer than the datastore's, from which it makes it again.
  rm -f "$data_dir/server/cred/passwd"
}

# Once k3s runs: puts a changed agent token in the datastore, as only a rotation does.
save_tokens() {
  put_token "$token" "$token"
}
