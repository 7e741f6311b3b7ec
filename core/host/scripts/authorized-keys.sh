#!/bin/sh
# add: lets $key in, with any options that the first of $retired has. remove: lets none of $retired in.
# Each is the base64 part of a public key; $key_type goes before $key. It runs as the login user.
set -euf
umask 077
file=~/.ssh/authorized_keys

# A kill leaves the old list or the new one. sshd takes a file by its owner and mode.
replace_with() {
  target=$(readlink -f "$file")
  cp -p "$target" "$target.k3span"
  printf '%s\n' "$1" >"$target.k3span"
  mv "$target.k3span" "$target"
  sync
}

mkdir -p "${file%/*}"
[ -e "$file" ] || : >"$file"
if [ "$1" = add ]; then
  ! grep -v '^#' "$file" | grep -qF "$key" || exit 0
  options=$(grep -v '^#' "$file" | grep -F "${retired%% *}" | head -n1 | sed -E 's/(^| )(ssh|ecdsa|sk)-[^ ]+ AAAA.*//')
  [ -n "$retired" ] || options=
  replace_with "$(cat "$file" && echo && printf %s "${options:+$options }$key_type $key k3span")"
  # SELinux keeps sshd from a folder that has just been made.
  restorecon -R "${file%/*}" 2>/dev/null || :
else
  replace_with "$(RETIRED=" $retired " awk '{ for (i = 1; i <= NF; i++) if (index(ENVIRON["RETIRED"], " " $i " ")) next } NF' "$file")"
fi
