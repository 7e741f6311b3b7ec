// The bucket of k3s's etcd-s3 settings. Requests are signed here and sent by a server, which has the
// network's way to it and may have no more than curl.
import { once } from "node:events";
import { Readable } from "node:stream";
import { GetObjectCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import ipaddr from "ipaddr.js";
import { K3spanError } from "../errors";
import { configText } from "../k3s/config";
import type { ScriptData } from "../host/script";
import type { K3sConfig } from "../spec/schema";

export interface BucketArgs {
  /** The server's config.yaml, and the proxy variables of its k3s. */
  readonly config: K3sConfig;
  readonly serviceEnvironment: string;
  /** The caller's, for a login where the config leaves that to the servers' own roles. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Runs restore.sh's fetch, which takes at most `s3_limit` seconds. */
  readonly fetch: (data: ScriptData & { s3_limit: number }) => AsyncIterable<Buffer>;
}

/** As the SDK hands it over. */
interface SignedRequest {
  readonly protocol: string;
  readonly hostname: string;
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
  readonly headers: Readonly<Record<string, string>>;
}

const awsEndpoint = "s3.amazonaws.com";
const secondsIn: Readonly<Record<string, number>> = { h: 3600, m: 60, s: 1, ms: 0.001 };

export class Bucket {
  /** As `s3://BUCKET/FOLDER/`. */
  readonly location: string;
  private readonly name: string;
  private readonly prefix: string;
  private readonly client: S3Client;

  constructor(private readonly args: BucketArgs) {
    this.name = this.setting("bucket") ?? "";
    if (!this.name) {
      const cause = this.setting("config-secret")
        ? "etcd-s3-config-secret is part of the data that is to be restored"
        : "k3s.config has no etcd-s3-bucket";
      throw new K3spanError(
        "invalid-input",
        `No bucket is known: ${cause}. Download the snapshot, and give its file.`,
      );
    }
    const folders = this.setting("folder")?.split("/").filter(Boolean) ?? [];
    this.prefix = folders.map((folder) => `${folder}/`).join("");
    this.location = `s3://${this.name}/${this.prefix}`;
    // The library prints nothing, and this notice is about later versions of the SDK.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    this.client = new S3Client({
      ...this.addressing(),
      region: this.setting("region") ?? "us-east-1",
      credentials: this.credentials(),
      // The caller's own AWS settings have no say.
      ignoreConfiguredEndpointUrls: true,
      defaultsMode: "legacy",
      useDualstackEndpoint: false,
      useFipsEndpoint: false,
      responseChecksumValidation: "WHEN_REQUIRED",
      maxAttempts: 1,
      requestHandler: { handle: (request: SignedRequest) => this.send(request) },
    });
  }

  /** The oldest first. */
  async snapshotNames(): Promise<string[]> {
    // The delimiter leaves out k3s's .metadata folder, and other clusters' folders.
    const query = { Bucket: this.name, Prefix: this.prefix, Delimiter: "/" };
    const objects = [];
    for await (const page of paginateListObjectsV2({ client: this.client }, query))
      objects.push(...(page.Contents ?? []));
    return objects
      .sort((a, b) => Number(a.LastModified) - Number(b.LastModified))
      .map(({ Key = "" }) => Key.slice(this.prefix.length))
      .filter(Boolean);
  }

  async *snapshot(name: string): AsyncGenerator<Buffer> {
    const command = new GetObjectCommand({ Bucket: this.name, Key: this.prefix + name });
    yield* (await this.client.send(command)).Body as Readable;
  }

  private setting(key: string): string | undefined {
    return configText(this.args.config, `etcd-s3-${key}`);
  }

  private addressing(): { endpoint?: string; forcePathStyle: boolean } {
    const host = this.setting("endpoint") ?? awsEndpoint;
    const lookup = this.setting("bucket-lookup-type") ?? "auto";
    const hasOwnHost =
      lookup === "auto" ? /\.(amazonaws|aliyuncs)\.com$/.test(host) : lookup === "dns";
    if (host === awsEndpoint) return { forcePathStyle: !hasOwnHost };
    const endpoint = `${this.setting("insecure") === "true" ? "http" : "https"}://${host}`;
    if (URL.canParse(endpoint) && !host.includes("/"))
      return { endpoint, forcePathStyle: !hasOwnHost };
    throw new K3spanError(
      "invalid-input",
      `k3s.config.etcd-s3-endpoint: expected a host and perhaps a port, not "${host}".`,
    );
  }

  private credentials(): { accessKeyId: string; secretAccessKey: string; sessionToken?: string } {
    const { env } = this.args;
    const [accessKeyId, secretAccessKey, sessionToken] = this.setting("access-key")
      ? ["access-key", "secret-key", "session-token"].map((key) => this.setting(key))
      : [env.AWS_ACCESS_KEY_ID, env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN];
    if (accessKeyId && secretAccessKey)
      return { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) };
    throw new K3spanError(
      "invalid-input",
      `k3s.config has no keys for ${this.location}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for this command.`,
    );
  }

  /** The script fails on any other status than success. */
  private async send(request: SignedRequest): Promise<object> {
    const { protocol, hostname, path, query, headers } = request;
    const search = Object.entries(query).map(([key, it]) => `${key}=${encodeURIComponent(it)}`);
    const options = [
      ["url", `${protocol}//${headers.host}${path}?${search.join("&")}`],
      ["proxy", this.proxyFor(hostname)],
      ...Object.entries(headers).map(([name, value]) => ["header", `${name}: ${value}`]),
    ];
    const body = Readable.from(
      this.args.fetch({
        request: options.map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join("\n"),
        s3_ca: this.setting("endpoint-ca"),
        s3_unverified: this.setting("skip-ssl-verify") === "true",
        s3_limit: this.timeLimit(),
      }),
      { objectMode: false },
    );
    // Here, a refusal keeps its own words. The SDK adds to those that come while it reads.
    await once(body, "readable");
    return { response: { statusCode: 200, headers: {}, body } };
  }

  /** The one that k3s would use. */
  private proxyFor(hostname: string): string {
    const own = this.setting("proxy");
    if (own) return own === "none" ? "" : own;
    const variable = (name: string): string =>
      new RegExp(`^${name}=(.*)$`, "m").exec(this.args.serviceEnvironment)?.[1] ?? "";
    const direct = variable("NO_PROXY").split(",");
    return direct.some((entry) => covers(entry, hostname)) ? "" : variable("HTTPS_PROXY");
  }

  private timeLimit(): number {
    const parts = [...(this.setting("timeout") ?? "").matchAll(/([\d.]+)(ms|[hms])/g)];
    const seconds = parts.map(([, count, unit = ""]) => Number(count) * (secondsIn[unit] ?? 0));
    return Math.ceil(seconds.reduce((a, b) => a + b, 0)) || 300;
  }
}

/** Whether an entry of NO_PROXY covers a host. Before 7.86, curl knows no ranges. */
function covers(entry: string, hostname: string): boolean {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (!ipaddr.isValidCIDR(entry))
    return entry === "*" || `.${host}`.endsWith(`.${entry.replace(/^\*?\./, "")}`);
  const [range, address] = [ipaddr.parseCIDR(entry), ipaddr.isValid(host) && ipaddr.parse(host)];
  return address && address.kind() === range[0].kind() && address.match(range);
}
