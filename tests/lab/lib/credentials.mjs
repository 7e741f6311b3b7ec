import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { DOWNLOAD_HOSTS } from "./network.mjs";
import { run } from "./process.mjs";

/** Makes a lab's SSH key, its certificate authority and the download server's certificate. */
export async function createCredentials(layout) {
  await mkdir(layout.dir, { recursive: true, mode: 0o700 });
  await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", layout.sshKey]);

  const caKey = join(layout.dir, "ca.key");
  const certificate = (subject, certFile, keyFile, options) =>
    run([
      ...["openssl", "req", "-x509", "-config", "/dev/null", "-days", "30", "-nodes"],
      ...["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
      ...["-subj", `/CN=${subject}`, "-out", certFile, "-keyout", keyFile, ...options],
    ]);
  await certificate("k3span lab CA", layout.caCert, caKey, [
    ...["-addext", "basicConstraints=critical,CA:TRUE"],
    ...["-addext", "keyUsage=critical,keyCertSign"],
  ]);
  await certificate(DOWNLOAD_HOSTS[0], layout.serverCert, layout.serverKey, [
    ...["-CA", layout.caCert, "-CAkey", caKey],
    ...["-addext", `subjectAltName=${DOWNLOAD_HOSTS.map((name) => `DNS:${name}`).join(",")}`],
  ]);
}
