// How tests and plugins call the lab's cloud service.
import { once } from "node:events";
import { request } from "node:http";
import { json, text } from "node:stream/consumers";
import { INTERNET, PUBLIC_RANGES } from "./machines/internet.mjs";
import { API_PORT } from "./hcloud/api.mjs";

export async function send(layout, action, body) {
  const options = {
    socketPath: layout.cloudSocket,
    path: `/${action}`,
    method: "POST",
    agent: false,
  };
  const [response] = await once(request(options).end(JSON.stringify(body)), "response");
  if (response.statusCode !== 200) throw new Error(await text(response));
  return response;
}

export function cloudsOf(layout) {
  const call = async (action, body = {}) => json(await send(layout, action, body));
  return {
    /** Where the clouds see the traffic of `lab exec` come from. */
    adminAddress: INTERNET.gateway,
    /** The range of each cloud's public addresses. */
    publicRanges: PUBLIC_RANGES,
    /** Variables that satisfy all three plugins. */
    credentials: {
      AWS_ACCESS_KEY_ID: "lab",
      AWS_SECRET_ACCESS_KEY: "lab",
      OS_AUTH_URL: "https://keystone.lab/v3",
      OS_USERNAME: "lab",
      OS_PASSWORD: "lab",
      HCLOUD_TOKEN: "0".repeat(64),
      HCLOUD_ENDPOINT: `http://127.0.0.1:${API_PORT}/v1`,
    },

    /** Every live resource: `{ type, region, urn, host, properties }`. Pulumi's have a `urn`. */
    list: () => call("list"),
    /** Makes a resource behind Pulumi's back, and resolves to its properties. */
    create: (type, inputs, { region } = {}) => call("create", { type, inputs, region }),
    /** Deletes a resource behind Pulumi's back. */
    remove: (id) => call("remove", { id }),
    /** Stops an instance behind Pulumi's back. */
    stop: (id) => call("stop", { id }),
    /**
     * For URNs that match, "refuse" fails each creation and deletion, "fail" makes the resource
     * and fails to finish it, and "stall" makes it but never answers. It replaces the last call's, and without arguments ends it.
     */
    obstruct: (how, pattern) => call("obstruct", { how, pattern: pattern?.source }),
  };
}
