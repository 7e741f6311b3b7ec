// A plain web server with a copy of the installer and the releases, as an air-gapped site has.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { SERVICES_ADDRESS } from "../lib/network.mjs";
import { MIRROR_PORT, releaseAsset } from "../lib/sources.mjs";
import { readState } from "../lib/state.mjs";
import { answering, NOT_FOUND } from "./http.mjs";

export async function serveMirror(layout) {
  const { releases } = readState(layout).tools;
  const answer = ({ url }) => {
    if (url === "/install.sh") return { body: readFileSync(releases.installer) };
    const [, version, name] = /^\/([^/]+)\/([^/]+)$/.exec(decodeURIComponent(url)) ?? [];
    const body = releaseAsset(releases, version, name);
    return body ? { body } : NOT_FOUND;
  };
  await once(createServer(answering(answer)).listen(MIRROR_PORT, SERVICES_ADDRESS), "listening");
}
