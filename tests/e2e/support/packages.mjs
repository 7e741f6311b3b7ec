// A repository of Debian packages on a lab host's own disk, since the lab has no uplink.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cached } from "../../lab/lib/cache.mjs";
import { shell } from "./hosts.mjs";

/** Debian's own packages declare that they break old versions of those whose names these borrow. */
const epoch = "99:";

const indexRepository = `cd /srv/repo
  for file in *.deb; do
    dpkg-deb -f $file; echo "Filename: ./$file"; echo "Size: $(stat -c %s $file)"
    echo "SHA256: $(sha256sum <$file | cut -d' ' -f1)"; echo
  done >Packages
  rm -rf /etc/apt/sources.list.d/*
  echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list`;

/** Offers a version of a package to the host's apt. `postinst` is a script that its installation runs. */
export function offerPackage(lab, host, name, version, postinst = "") {
  return shell(
    lab,
    host,
    `set -e; mkdir -p /srv/repo /tmp/package/DEBIAN; cd /tmp/package
    printf 'Package: ${name}\\nVersion: ${epoch}${version}\\nArchitecture: all\\nMaintainer: lab\\nDescription: for a test\\n' >DEBIAN/control
    printf '#!/bin/sh\\n%s\\n' '${postinst}' >DEBIAN/postinst; chmod 755 DEBIAN/postinst
    dpkg-deb -b . /srv/repo/${name}_${version}.deb >/dev/null; rm -r /tmp/package
    ${indexRepository}`,
  );
}

/** Offers Debian's own package, with what the host lacks of its dependencies. */
export async function offerDebianPackage(lab, host, name) {
  const installed = await shell(lab, host, "cat /var/lib/dpkg/status");
  const folder = await cached(`debs-${name}`, { key: installed }, (dir) => {
    mkdirSync(join(dir, "partial"));
    writeFileSync(join(dir, "status"), installed);
    const places = [
      `Dir::State::status=${dir}/status`,
      `Dir::Cache=${dir}`,
      `Dir::Cache::archives=${dir}`,
    ];
    execFileSync("apt-get", ["update", "-qq"]);
    execFileSync("apt-get", [
      ...places.flatMap((it) => ["-o", it]),
      ...["install", "-qq", "--download-only", "--no-install-recommends", name],
    ]);
  });
  const copies = readdirSync(folder)
    .filter((file) => file.endsWith(".deb"))
    .map(
      (file, index) =>
        `base64 -d >${name}-${index}.deb <<EOF\n${readFileSync(join(folder, file), "base64")}\nEOF`,
    );
  await shell(
    lab,
    host,
    ["set -e; mkdir -p /srv/repo; cd /srv/repo", ...copies, indexRepository].join("\n"),
  );
}

export async function installedVersion(lab, host, name) {
  const query = `dpkg-query -W -f '\${Version}' ${name} 2>/dev/null || :`;
  return (await shell(lab, host, query)).replace(epoch, "");
}
