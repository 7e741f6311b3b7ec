#!/bin/sh
# Fills the cache from which host.sh installs k3s without the internet.
# list: the architecture, and the checksums of what is there. take: adds an uploaded file.
# download: gets what differs from a mirror.
# Data: those of host.sh; upload, name, sum; mirror, sums, binary, images.
. ./prelude.sh

mkdir -p /var/cache/k3span
cd /var/cache/k3span || exit

has_sum() {
  [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]
}

get() {
  if has curl; then curl -fsSL --connect-timeout 20 --retry 2 -o "$2" "$mirror/$1"; else wget -q -T20 -t3 -O "$2" "$mirror/$1"; fi
}

# Gets the release's file $1 as $2, unless that is it already.
get_checked() {
  sum=$(awk -v name="$1" '$2 == name { print $1 }' sums)
  has_sum "$2" "$sum" && return
  get "$version/$1" new 2>/dev/null || return
  has_sum new "$sum" || fail "$mirror/$version/$1 does not match its checksum. Mend the mirror."
  keep "$2"
}

keep() {
  case $1 in k3s-airgap*) find . -name 'k3s-airgap*' -delete ;; esac
  mv new "$1"
}

download() {
  { get install.sh install.sh && get "$version/$sums" sums && get_checked "$binary" k3s; } ||
    fail "could not get install.sh, $version/$sums and $version/$binary from $mirror."
  for archive in $images; do get_checked "$archive" "$archive" && return; done
  fail "could not get $version/${images%% *} from $mirror."
}

case $1 in
  list)
    case $(uname -m) in
      x86_64) result architecture amd64 ;;
      aarch64 | arm64) result architecture arm64 ;;
      *) result architecture arm ;;
    esac
    find . -type f -exec sha256sum {} + | sed 's|\./||'
    ;;
  take)
    cp "$upload" new
    rm "$upload"
    has_sum new "$sum" || fail "$name arrived damaged. Check the host's free disk, and try again."
    keep "$name"
    ;;
  download) download ;;
esac
