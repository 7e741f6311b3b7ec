import { mkdir } from "node:fs/promises";
import { DOWNLOAD_HOSTS } from "./network.mjs";
import { run } from "./process.mjs";

/** Makes a lab's SSH key, its certificate authority and the download server's certificate. */
export async function createCredentials(layout) {
  await mkdir(layout.dir, { recursive: true, mode: 0o700 });
  await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", layout.sshKey]);
  await certificate("k3span lab CA", layout.caCert, layout.caKey, [
    ...["-addext", "basicConstraints=critical,CA:TRUE"],
    ...["-addext", "keyUsage=critical,keyCertSign"],
  ]);
  await issueCertificate(layout, DOWNLOAD_HOSTS, layout.serverCert, layout.serverKey);
}

/** Makes a server's certificate that the hosts and `lab exec` trust. */
export const issueCertificate = (layout, names, certFile, keyFile) =>
  certificate(names[0], certFile, keyFile, [
    ...["-CA", layout.caCert, "-CAkey", layout.caKey],
    ...["-addext", `subjectAltName=${names.map((name) => `DNS:${name}`).join(",")}`],
  ]);

const certificate = (subject, certFile, keyFile, options) =>
  run([
    ...["openssl", "req", "-x509", "-config", "/dev/null", "-days", "30", "-nodes"],
    ...["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
    ...["-subj", `/CN=${subject}`, "-out", certFile, "-keyout", keyFile, ...options],
  ]);
