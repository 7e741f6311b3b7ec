# The user's files. $notes/files lists those that are k3span's now; one that was there before
# waits in $notes/files-before, and comes back when its path leaves the list. $notes/folders lists
# those that were made for them, which go once they are empty.

# $1: a line for each file, with its mode, a colon and its bytes in base64, and its path.
put_files() {
  wanted=$(printf '%s\n' "$1" | cut -d' ' -f3-)
  [ ! -f "$notes/files" ] || while IFS= read -r path; do
    printf '%s\n' "$wanted" | grep -qxF "$path" || give_back "$path"
  done <"$notes/files"
  printf '%s\n' "$1" | put_each_file
}

put_each_file() {
  while IFS=' ' read -r mode bytes path; do
    [ -z "$path" ] || put_file
  done
}

original_of() {
  echo "$notes/files-before/$(printf %s "$1" | sha256sum | cut -c-32)"
}

put_file() {
  [ ! -d "$path" ] || fail "$path is a folder. Give the file's whole path."
  if ! grep -qsxF "$path" "$notes/files"; then
    mkdir -p "$notes/files-before"
    [ ! -e "$path" ] && [ ! -L "$path" ] || cp -a "$path" "$(original_of "$path")" || fail "could not keep a copy of $path."
    printf '%s\n' "$path" >>"$notes/files"
  fi
  folder=${path%/*}
  while [ -n "$folder" ] && [ ! -e "$folder" ]; do
    printf '%s\n' "$folder" >>"$notes/folders"
    folder=${folder%/*}
  done
  draft=$path.k3span-new
  { (umask 022 && mkdir -p "${path%/*}/") && printf %s "${bytes#:}" | base64 -d >"$draft" && chmod "$mode" "$draft"; } ||
    fail "could not write $path."
  # Some programs reload a file whenever it is replaced.
  if cmp -s "$draft" "$path" && [ "$(stat -c %a "$draft")" = "$(stat -c %a "$path")" ]; then rm "$draft"; else mv "$draft" "$path"; fi
}

give_back() {
  original=$(original_of "$1")
  if [ -e "$original" ] || [ -L "$original" ]; then mv "$original" "$1"; else rm -f "$1"; fi
  grep -vxF "$1" "$notes/files" >"$notes/files.new" || :
  mv "$notes/files.new" "$notes/files"
  folder=${1%/*}
  while grep -qsxF "$folder" "$notes/folders" && rmdir "$folder" 2>/dev/null; do folder=${folder%/*}; done
}
