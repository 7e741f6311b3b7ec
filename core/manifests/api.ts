import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, get } from "node:https";
import { json } from "node:stream/consumers";
import { K3spanError, messageOf } from "../errors";
import { apiCredentials } from "../k3s/kubeconfig";
import type { KubeObject } from "./object";

interface ResourceList {
  readonly resources: readonly { name: string; kind: string; namespaced: boolean }[];
}

const metadataOnly =
  "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/** Reads objects' metadata from a cluster. */
export class KubeApi {
  private readonly server: string;
  private readonly agent: Agent;
  private readonly resourceLists = new Map<string, Promise<ResourceList | undefined>>();

  constructor(kubeconfig: string) {
    const { server, ...tls } = apiCredentials(kubeconfig);
    this.server = server;
    this.agent = new Agent({ ...tls, keepAlive: true, maxSockets: 8 });
  }

  /** The metadata of the live object of this identity; undefined when there is none. */
  async liveMetadata({
    apiVersion,
    kind,
    metadata,
  }: KubeObject): Promise<KubeObject["metadata"] | undefined> {
    const group = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
    if (!this.resourceLists.has(group))
      this.resourceLists.set(group, this.get(group, "application/json"));
    const list = await this.resourceLists.get(group);
    const resource = list?.resources.find((it) => it.kind === kind && !it.name.includes("/"));
    if (!resource) return undefined;
    const scope = resource.namespaced ? ["namespaces", metadata.namespace || "default"] : [];
    const path = [...scope, resource.name, metadata.name].map(encodeURIComponent).join("/");
    return (await this.get<KubeObject>(`${group}/${path}`, metadataOnly))?.metadata;
  }

  close(): void {
    this.agent.destroy();
  }

  private async get<T>(path: string, accept: string): Promise<T | undefined> {
    try {
      const signal = AbortSignal.timeout(45_000);
      const request = get(this.server + path, { agent: this.agent, headers: { accept }, signal });
      const [response] = (await once(request, "response")) as [IncomingMessage];
      if (response.statusCode === 200) return (await json(response)) as T;
      response.resume();
      if (response.statusCode === 404) return undefined;
      throw new Error(`it answered ${response.statusCode} for ${path}`);
    } catch (error) {
      throw new K3spanError(
        "unreachable",
        `Cannot read the Kubernetes API at ${this.server}: ${messageOf(error)}. ` +
          "Check that k3s runs there, and that firewalls admit this machine on that port.",
      );
    }
  }
}
