// Run inside the lab: checks a joined node's network through k3span's own SSH client.
import { json } from "node:stream/consumers";
import { RemoteShell } from "../../../dist/core/host/runner.js";
import { checkJoinedNode } from "../../../dist/core/network/join-check.js";
import { presentedKey } from "../../../dist/core/ssh/connect.js";

const { login, data, joined } = await json(process.stdin);
const hostKey = await presentedKey(login);
await checkJoinedNode(new RemoteShell({}, data.node, { ...login, hostKey }, data), joined);
