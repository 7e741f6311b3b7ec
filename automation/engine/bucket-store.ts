// An s3:// backend, reached with the settings that Pulumi takes from its URL and its environment.
import { DeleteObjectCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import type { Store } from "./stores";

/** @param keyPrefix what comes before `.pulumi` */
export function bucketStore(url: URL, keyPrefix: string, env: NodeJS.ProcessEnv): Store {
  const client = clientFor(url.searchParams, env);
  const bucket = url.hostname;
  const prefix = (url.searchParams.get("prefix") ?? "") + keyPrefix;
  return {
    async list(folder) {
      const start = prefix + folder;
      const keys: string[] = [];
      for await (const page of paginateListObjectsV2({ client }, { Bucket: bucket, Prefix: start }))
        keys.push(...(page.Contents ?? []).flatMap(({ Key }) => Key ?? []));
      return keys.map((key) => key.slice(start.length));
    },
    // One by one, as S3's look-alikes disagree on the checksum that a batch needs.
    async delete(files) {
      const limit = pLimit(16);
      const remove = (file: string): Promise<unknown> =>
        client.send(new DeleteObjectCommand({ Bucket: bucket, Key: prefix + file }));
      await Promise.all(files.map((file) => limit(remove, file)));
    },
    close: () => Promise.resolve(client.destroy()),
  };
}

function clientFor(query: URLSearchParams, env: NodeJS.ProcessEnv): S3Client {
  const isOn = (...names: string[]): boolean =>
    names.some((name) => /^(1|t|true)$/i.test(query.get(name) ?? ""));
  const endpoint = query.get("endpoint") || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  const scheme = isOn("disableSSL", "disable_https") ? "http" : "https";
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  // The client's own search would miss the variables that a library's caller gave for Pulumi.
  const login =
    accessKeyId && secretAccessKey && !query.has("profile")
      ? { credentials: { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN } }
      : { profile: query.get("profile") ?? env.AWS_PROFILE };
  // The library prints nothing, and a notice about later releases of the client helps no user.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  return new S3Client({
    ...login,
    region: query.get("region") || env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined,
    ...(endpoint && { endpoint: endpoint.includes("://") ? endpoint : `${scheme}://${endpoint}` }),
    forcePathStyle: isOn("s3ForcePathStyle", "use_path_style", "hostname_immutable"),
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
  });
}
