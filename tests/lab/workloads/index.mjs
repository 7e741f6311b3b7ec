import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { EDGE_NETWORK } from "../lib/network.mjs";
import { run } from "../lib/process.mjs";

/**
 * Stands in for chart repositories and for webhooks, whose images cannot be had.
 * @param folder scratch space
 * @param chartFolder holds the folder `vet`, a chart of version 1.0.0
 */
export async function startWorkloadServer(lab, folder, chartFolder) {
  const { gateway } = EDGE_NETWORK;
  const [cert, key, open] = ["cert.pem", "key.pem", "open"].map((name) => join(folder, name));
  await run([
    ...[
      "openssl",
      "req",
      "-x509",
      "-config",
      "/dev/null",
      "-days",
      "1",
      "-nodes",
      "-subj",
      "/CN=vet",
    ],
    ...["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-out", cert, "-keyout", key],
    ...["-addext", `subjectAltName=IP:${gateway}`],
  ]);
  await run(["tar", "-czf", join(folder, "chart.tgz"), "-C", chartFolder, "vet"]);
  const script = fileURLToPath(new URL("server.mjs", import.meta.url));
  const server = lab.spawn(["node", script, folder], { stdio: ["ignore", "pipe", "inherit"] });
  const [port] = await once(server.stdout, "data");
  return {
    host: `${gateway}:${Number(port)}`,
    certificateFile: cert,
    caBundle: readFileSync(cert, "base64"),
    /** The webhook answers 503 until it is opened. */
    setOpen: (isOpen) => (isOpen ? writeFileSync(open, "") : rmSync(open, { force: true })),
    stop: () => server.kill(),
  };
}
