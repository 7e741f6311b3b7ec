// Builds Tailscale and the control server. Only the suites that start a tailnet pay for that.
import { join } from "node:path";
import { cached } from "../lib/cache.mjs";
import { source } from "../lib/layout.mjs";
import { log } from "../lib/log.mjs";
import { installMissingPrograms } from "../lib/machine.mjs";
import { run } from "../lib/process.mjs";

const MODULE = source("tailnet");

// Features that a cluster's nodes do not use, and those that call hosts outside the lab.
const OMITTED = `ace acme appconnectors aws bird captiveportal capture clientupdate cloud completion
  conn25 desktop_sessions doctor drive flashappliance identityfederation kube logtail netlog oauthkey
  posture qrcodes relayserver serve ssh synology systray taildrop tap tpm wakeonlan webclient`;
const TAGS = OMITTED.split(/\s+/).map((feature) => `ts_omit_${feature}`);

const go = (...args) =>
  run(["go", ...args], { cwd: MODULE, env: { CGO_ENABLED: "0", GOWORK: "off" } });

/** Resolves to the paths of Tailscale's Debian package and of the control server. */
export async function ensurePrograms() {
  const [tailscale, control] = [await ensurePackage(), await ensureControl()];
  return { debianPackage: join(tailscale, "tailscale.deb"), control: join(control, "control") };
}

function ensurePackage() {
  const pack = join(MODULE, "build-package.sh");
  return cached(
    "tailscale",
    { sources: [join(MODULE, "go.mod"), pack], key: TAGS },
    async (dir) => {
      await installMissingPrograms({ "dpkg-deb": "dpkg" });
      log("building Tailscale (a few minutes, once)");
      const { Dir, Version } = JSON.parse(await go("mod", "download", "-json", "tailscale.com"));
      const version = Version.slice(1);
      const stamps = ["long", "short"].map(
        (form) => `-X tailscale.com/version.${form}Stamp=${version}`,
      );
      await build(dir, "tool", stamps);
      await run(["sh", pack, dir, Dir, version]);
    },
  );
}

function ensureControl() {
  const sources = ["go.mod", "control"].map((name) => join(MODULE, name));
  return cached("tailnet-control", { sources, key: TAGS }, (dir) => build(dir, "./control"));
}

function build(dir, target, stamps = []) {
  const linking = `-ldflags=-s -w ${stamps.join(" ")}`;
  return go(
    "build",
    "-trimpath",
    "-buildvcs=false",
    `-tags=${TAGS}`,
    linking,
    "-o",
    `${dir}/`,
    target,
  );
}
