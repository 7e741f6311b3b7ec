#!/bin/sh
# protect: puts uninstall.sh in the place of k3s's own uninstaller. A node that is about to leave is
# deleted by the script in its state, and the one of record 1's first release calls k3s's directly.
# Data: those of host.sh; code, which is uninstall.sh with its data.
. ./prelude.sh

[ "$(cat "$notes/owner" 2>/dev/null)" = "$owner" ] || exit 0
# A host that has this list was installed by a script that needs no help.
[ ! -f "$notes/before" ] && [ ! -f "$notes/uninstaller" ] || exit 0
uninstaller=$(command -v "$service-uninstall.sh") || exit 0

cat >"$uninstaller.new" <<END
#!/bin/sh
set -euf
notes=$notes
fail() { echo "\$*" >&2; exit 1; }
$code
remove_k3s
END
chmod 755 "$uninstaller.new"
cp -p "$uninstaller" "$notes/uninstaller"
mv "$uninstaller.new" "$uninstaller"
