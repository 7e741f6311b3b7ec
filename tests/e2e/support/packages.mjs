// A repository of empty Debian packages on a lab host's own disk, since the lab has no uplink.
import { shell } from "./hosts.mjs";

/** Debian's own packages declare that they break old versions of those whose names these borrow. */
const epoch = "99:";

/** Offers a version of a package to the host's apt. `postinst` is a script that its installation runs. */
export function offerPackage(lab, host, name, version, postinst = "") {
  return shell(
    lab,
    host,
    `set -e; mkdir -p /srv/repo /tmp/package/DEBIAN; cd /tmp/package
    printf 'Package: ${name}\\nVersion: ${epoch}${version}\\nArchitecture: all\\nMaintainer: lab\\nDescription: for a test\\n' >DEBIAN/control
    printf '#!/bin/sh\\n%s\\n' '${postinst}' >DEBIAN/postinst; chmod 755 DEBIAN/postinst
    file=${name}_${version}.deb; dpkg-deb -b . /srv/repo/$file >/dev/null; cd /srv/repo
    { cat /tmp/package/DEBIAN/control; echo "Filename: ./$file"; echo "Size: $(stat -c %s $file)"
      echo "SHA256: $(sha256sum <$file | cut -d' ' -f1)"; echo; } >>Packages
    rm -rf /tmp/package /etc/apt/sources.list.d/*
    echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list`,
  );
}

export async function installedVersion(lab, host, name) {
  const query = `dpkg-query -W -f '\${Version}' ${name} 2>/dev/null || :`;
  return (await shell(lab, host, query)).replace(epoch, "");
}
