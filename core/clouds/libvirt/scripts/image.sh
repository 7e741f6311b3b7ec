# The base image, as a volume that the machines' disks are layered on.
# Data: base, source (a URL or a local path), sha256.
. ./common.sh
. ./volumes.sh

# A URL's query may hold a signature.
shown=${source%%\?*}

fetch() {
  case $source in
    /*) file=$source ;;
    \~/*) file=$HOME${source#?} ;;
    *)
      need curl curl
      file=$work/image
      printf 'url = "%s"\n' "$source" |
        curl -fsSL --globoff --config - --connect-timeout 30 --max-time 3600 --retry 2 -o "$file" ||
        fail "could not download $shown. Check 'image'."
      ;;
  esac
  [ -f "$file" ] || fail "$file is not a file where Pulumi runs. Check 'image'."
}

verify() {
  [ "$(head -c 3 "$file" | tr -d '\0')" = QFI ] ||
    fail "$shown is not a qcow2 image. Unpack it, or convert it with 'qemu-img convert -O qcow2'."
  [ -n "$sha256" ] || return 0
  need sha256sum "GNU coreutils"
  actual=$(sha256sum <"$file" | cut -d ' ' -f 1)
  [ "$actual" = "$sha256" ] || fail "$shown has the SHA-256 $actual. Check 'image' and 'imageSha256'."
}

# libvirt takes the volume for a raw one until it has looked again, which it does when idle.
recognised() {
  try pool-refresh "$pool" 2>/dev/null || :
  try vol-dumpxml --pool "$pool" --vol "$base" | grep -q "<format type='qcow2'"
}

mark() {
  has_volume "$base.$1" || must vol-create-as --pool "$pool" --name "$base.$1" --capacity 0 --format raw
}

remove_upload() {
  remove_volume "$base"
}

delete() {
  listed "$pool" pool-list --all --name || return 0
  mark spare
  remove_volume "$base.keep"
  remove_spare_bases
}

create() {
  require_pool
  # A marked base may have disks on it, and must not change under them. An unmarked one is half sent.
  if ! has_volume "$base" || ! { has_volume "$base.keep" || has_volume "$base.spare"; }; then
    undo=remove_upload
    for stale in "$base.keep" "$base.spare" "$base"; do remove_volume "$stale"; done
    fetch
    verify
    upload "$base" "$file"
    wait_for 120 recognised || fail "the pool $pool does not keep qcow2 files. Use a pool that is a folder."
  fi
  mark keep
  undo=:
  remove_volume "$base.spare"
}

"$1"
