# An adopted k3s runs as its maker set it up until k3span first restarts or upgrades it. Then its
# flags, variables and drop-ins give way to a config.yaml that says the same, since k3s's installer
# would drop the first two, and the last would overrule every later change.
# Data: service.

is_as_adopted() {
  [ -d "$notes/adopted" ]
}

# Changes whenever someone edits how an adopted k3s starts.
sum_of_setup() (
  set +f
  { systemctl cat "$service"; cat "/etc/systemd/system/$service.service.env" /etc/rancher/k3s/config.yaml /etc/rancher/k3s/config.yaml.d/*; } 2>/dev/null | sha256sum
)

take_over() {
  is_as_adopted || return 0
  [ -f "$notes/config.yaml" ] || fail "its adoption is unfinished. Run 'k3span adopt' again."
  originals=$notes/original-$(date +%s)
  mkdir "$originals"
  for original in "/etc/systemd/system/$service.service" "/etc/systemd/system/$service.service.env" \
    /etc/rancher/k3s/config.yaml /etc/rancher/k3s/config.yaml.d; do
    [ ! -e "$original" ] || cp -a "$original" "$originals/"
  done
  cp "$notes/adopted/environment" "$notes/adopted-environment"
  # Named to be read last.
  command install -D -m644 "$notes/adopted/unit" "/etc/systemd/system/$service.service.d/zz-k3span.conf"
  command install -m600 "$notes/config.yaml" /etc/rancher/k3s/config.yaml.new
  mv /etc/rancher/k3s/config.yaml.new /etc/rancher/k3s/config.yaml
  rm -rf /etc/rancher/k3s/config.yaml.d "$notes/adopted"
  systemctl daemon-reload
}
