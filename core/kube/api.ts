import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { K3spanError, messageOf } from "../errors";
import { apiCredentials } from "../k3s/kubeconfig";
import type { Kind, KubeObject } from "../manifests/object";
import { pollUntil } from "./poll";
import { isTunnelUrl } from "../tunnel/address";

interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
}

/** The API's answer to a request that it refuses. */
export interface Refusal {
  readonly code: number;
  readonly message: string;
  readonly details?: { readonly causes?: readonly Cause[] };
}

export interface Cause {
  readonly field?: string;
  readonly message?: string;
}

export type JsonPatch = readonly {
  op: "replace" | "remove" | "test";
  path: string;
  value?: unknown;
}[];

interface Call {
  readonly method?: "PATCH" | "POST" | "PUT" | "DELETE";
  readonly headers?: Record<string, string>;
  readonly body?: object;
}

const metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/** What k3span itself asks of a cluster. The provider does the applying. */
export class KubeApi {
  private readonly server: string;
  private readonly agent: Agent;
  private readonly resourceLists = new Map<string, Promise<readonly ApiResource[]>>();

  /** @param timeout seconds for each answer */
  constructor(
    kubeconfig: string,
    private readonly timeout = 45,
  ) {
    const { server, ...tls } = apiCredentials(kubeconfig);
    this.server = server;
    this.agent = new Agent({ ...tls, keepAlive: true, maxSockets: 8 });
  }

  /** Undefined when the cluster does not serve this kind in this version. */
  async resourceOf({ apiVersion, kind }: Kind): Promise<ApiResource | undefined> {
    return (await this.resourcesIn(apiVersion)).find((it) => it.kind === kind);
  }

  async resourcesIn(apiVersion: string): Promise<readonly ApiResource[]> {
    const list =
      this.resourceLists.get(apiVersion) ??
      this.read<{ resources: ApiResource[] }>(groupPath(apiVersion)).then(
        (it) => it?.resources ?? [],
      );
    this.resourceLists.set(apiVersion, list);
    return (await list).filter(({ name }) => !name.includes("/"));
  }

  /** For when a CRD may have come since `resourceOf` last looked. */
  forgetKinds({ apiVersion }: Kind): void {
    this.resourceLists.delete(apiVersion);
  }

  /** The live object of this identity; undefined when there is none. */
  async get(object: KubeObject): Promise<KubeObject | undefined> {
    const path = await this.pathOf(object);
    return path === undefined ? undefined : this.read(path);
  }

  async list(
    kind: Kind,
    { namespace, brief, ...query }: ListOptions = {},
  ): Promise<readonly KubeObject[]> {
    const resource = await this.resourceOf(kind);
    if (!resource) return [];
    const scope = namespace ? `/namespaces/${namespace}` : "";
    const path = `${groupPath(kind.apiVersion)}${scope}/${resource.name}`;
    const list = await this.read<{ items: KubeObject[] | null }>(
      `${path}?${new URLSearchParams(query).toString()}`,
      brief ? { accept: metadataOnly } : {},
    );
    return (list?.items ?? []).map((item) => ({ ...item, ...kind }));
  }

  /** What `reduce` makes of each object of a collection. Only one page of them is held at a time. */
  async listEach<Item, Reduced>(
    path: string,
    reduce: (item: Item) => Reduced,
    fieldSelector = "",
  ): Promise<Reduced[]> {
    const reduced: Reduced[] = [];
    let next = "";
    do {
      const query = new URLSearchParams({ fieldSelector, limit: "500", continue: next });
      const page = await this.read<{ metadata: { continue?: string }; items: Item[] | null }>(
        `${path}?${query.toString()}`,
        { "accept-encoding": "gzip" },
      );
      // An empty list would pass for an empty cluster.
      if (!page) throw this.unreachable(`it does not serve ${path}`);
      for (const item of page.items ?? []) reduced.push(reduce(item));
      next = page.metadata.continue ?? "";
    } while (next);
    return reduced;
  }

  /** The OpenAPI document of a group's version. */
  schemas<T>(apiVersion: string): Promise<T | undefined> {
    return this.read(`/openapi/v3${groupPath(apiVersion)}`);
  }

  /** Why the API would refuse to apply the object; undefined if it would not. Nothing is stored. */
  refusal(object: KubeObject, fieldManager: string): Promise<Refusal | undefined> {
    return this.patch(object, { fieldManager, dryRun: "All" });
  }

  /** Makes the object's fields all that this manager has of it. */
  async apply(object: KubeObject, fieldManager: string): Promise<void> {
    const { message } = (await this.patch(object, { fieldManager })) ?? {};
    if (message) throw new K3spanError("update-failed", message);
  }

  /**
   * Creates the object or, if it has a `resourceVersion`, puts it in the place of that version.
   * Gives the new version; undefined if another writer came first.
   */
  async write(object: KubeObject): Promise<string | undefined> {
    const path = (await this.pathOf(object)) ?? "";
    const isNew = object.metadata.resourceVersion === undefined;
    const { status, body } = await this.send(isNew ? path.replace(/\/[^/]*$/, "") : path, {
      method: isNew ? "POST" : "PUT",
      headers: { "content-type": "application/json" },
      body: object,
    });
    if (status < 300) return (JSON.parse(body) as KubeObject).metadata.resourceVersion as string;
    if (status === 409 || (status === 404 && !isNew)) return undefined;
    throw this.unreachable(`it answered ${status} for ${path}: ${refusalIn(status, body).message}`);
  }

  /** Does nothing if the object has gone. */
  async mergePatch(object: KubeObject, patch: object): Promise<void> {
    const { status, body } = await this.send((await this.pathOf(object)) ?? "", {
      method: "PATCH",
      headers: { "content-type": "application/merge-patch+json" },
      body: patch,
    });
    if (status >= 300 && status !== 404)
      throw new K3spanError("update-failed", refusalIn(status, body).message);
  }

  async jsonPatch(live: KubeObject, patch: JsonPatch, fieldManager: string): Promise<void> {
    const { status, body } = await this.sendJsonPatch(live, patch, { fieldManager });
    if (status >= 300) throw new K3spanError("update-failed", refusalIn(status, body).message);
  }

  /** Nothing is stored. */
  async takesJsonPatch(live: KubeObject, patch: JsonPatch): Promise<boolean> {
    return (await this.sendJsonPatch(live, patch, { dryRun: "All" })).status < 300;
  }

  /** Deletes this very object, and no successor of its name. */
  async delete(live: KubeObject, propagationPolicy: "Background" | "Orphan"): Promise<void> {
    const path = (await this.pathOf(live)) ?? "";
    const { status, body } = await this.send(path, {
      method: "DELETE",
      headers: { "content-type": "application/json" },
      body: { propagationPolicy, preconditions: { uid: live.metadata.uid } },
    });
    if (status < 300 || status === 404 || status === 409) return;
    throw new K3spanError(
      "update-failed",
      `Cannot delete ${path}: ${refusalIn(status, body).message}`,
    );
  }

  /** The server may give a token a shorter life than was asked for. */
  async requestToken(
    account: KubeObject,
    expirationSeconds: number,
  ): Promise<{ token: string; expiresAt: string }> {
    const { status, body } = await this.send(`${await this.pathOf(account)}/token`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: {
        apiVersion: "authentication.k8s.io/v1",
        kind: "TokenRequest",
        spec: { expirationSeconds },
      },
    });
    if (status >= 300)
      throw new K3spanError(
        "update-failed",
        `No token was made: ${refusalIn(status, body).message}`,
      );
    const answer = JSON.parse(body) as { status: { token: string; expirationTimestamp: string } };
    return { token: answer.status.token, expiresAt: answer.status.expirationTimestamp };
  }

  close(): void {
    this.agent.destroy();
  }

  private async patch(
    object: KubeObject,
    options: Record<string, string>,
  ): Promise<Refusal | undefined> {
    const path = await this.pathOf(object);
    if (!path) return { code: 404, message: `the cluster has no kind ${object.kind}` };
    const query = new URLSearchParams({ ...options, force: "true" });
    const { status, body } = await this.send(`${path}?${query.toString()}`, {
      method: "PATCH",
      headers: { "content-type": "application/apply-patch+yaml" },
      body: object,
    });
    return status < 300 ? undefined : refusalIn(status, body);
  }

  private async sendJsonPatch(
    live: KubeObject,
    patch: JsonPatch,
    options: Record<string, string>,
  ): Promise<{ status: number; body: string }> {
    return this.send(`${await this.pathOf(live)}?${new URLSearchParams(options).toString()}`, {
      method: "PATCH",
      headers: { "content-type": "application/json-patch+json" },
      body: patch,
    });
  }

  private async pathOf(object: KubeObject): Promise<string | undefined> {
    const resource = await this.resourceOf(object);
    if (!resource) return undefined;
    const { namespace, name } = object.metadata;
    const scope = resource.namespaced ? ["namespaces", namespace || "default"] : [];
    const parts = [...scope, resource.name, name].map(encodeURIComponent);
    return [groupPath(object.apiVersion), ...parts].join("/");
  }

  private async read<T>(path: string, headers: Call["headers"] = {}): Promise<T | undefined> {
    for (let tries = 1; ; tries++) {
      const { status, body } = await this.send(path, { headers });
      if (status === 200) return JSON.parse(body) as T;
      if (status === 404) return undefined;
      // A server that has just started, or has just been given a CRD, is briefly not ready.
      if (tries < 5 && (status === 429 || status >= 500)) await sleep(1000);
      else
        throw this.unreachable(
          `it answered ${status} for ${path}: ${refusalIn(status, body).message}`,
        );
    }
  }

  private async send(
    path: string,
    { body, ...options }: Call,
  ): Promise<{ status: number; body: string }> {
    try {
      const call = request(this.server + path, {
        ...options,
        agent: this.agent,
        timeout: this.timeout * 1000,
      });
      call.on("timeout", () => call.destroy(new Error(`no answer in ${this.timeout} s`)));
      // Node frames no body of a DELETE by itself.
      const payload = body ? JSON.stringify(body) : "";
      call.setHeader("content-length", Buffer.byteLength(payload)).end(payload);
      const [response] = (await once(call, "response")) as [IncomingMessage];
      const bytes = await buffer(response);
      const isZipped = response.headers["content-encoding"] === "gzip";
      const answer = (isZipped ? gunzipSync(bytes) : bytes).toString();
      return { status: response.statusCode ?? 0, body: answer };
    } catch (error) {
      const advice = isTunnelUrl(this.server)
        ? 'That is the port of the cluster\'s tunnel. Check that no other program has it, and run a program of your own as "k3span tunnel -- COMMAND"'
        : "Check that k3s runs there, and that firewalls admit this machine on that port";
      throw this.unreachable(`${messageOf(error)}. ${advice}`);
    }
  }

  private unreachable(why: string): K3spanError {
    return new K3spanError(
      "unreachable",
      `Cannot read the Kubernetes API at ${this.server}: ${why}.`,
    );
  }
}

/** For a caller that lives on, and must leave no connection open. */
export async function withApi<T>(
  kubeconfig: string,
  work: (api: KubeApi) => Promise<T>,
  timeout?: number,
): Promise<T> {
  const api = new KubeApi(kubeconfig, timeout);
  return work(api).finally(() => api.close());
}

/** Resolves once the API answers, or after `seconds`. */
export async function awaitApi(kubeconfig: string, seconds: number): Promise<void> {
  const ask = (api: KubeApi): Promise<unknown> => api.resourcesIn("v1");
  await pollUntil(seconds, () => withApi(kubeconfig, ask, 5).then(() => undefined, messageOf));
}

interface ListOptions {
  readonly namespace?: string | undefined;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Metadata alone. */
  readonly brief?: boolean;
}

function groupPath(apiVersion: string): string {
  return `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
}

function refusalIn(code: number, body: string): Refusal {
  return body.startsWith("{") ? (JSON.parse(body) as Refusal) : { code, message: body.trim() };
}
