import { K3spanError } from "../../../core/errors";
import { tokenKubeconfig, withServer } from "../../../core/k3s/kubeconfig";
import { KubeApi, withApi } from "../../../core/kube/api";
import {
  type Grant,
  isSameGrant,
  issueToken,
  listGrants,
  namespaceOf,
  revokeGrants,
  type UserGrant,
  userRoles,
} from "../../../core/kube/users";
import { withoutUndefined } from "../../../core/objects";
import { parse, suggestion } from "../../../core/spec/parse";
import { oneOf, shaped } from "../../../core/values/schemas";
import { durationSeconds } from "../../../core/values/durations";
import type { Context } from "../../context";
import { withWorkspace } from "../../engine/workspace";
import {
  type ClusterOptions,
  type DryRunOptions,
  kubeconfigOf,
  runningCluster,
} from "../cluster/clusters";
import { entryName, type SaveKubeconfigOptions, writeKubeconfig } from "../inspect/kubeconfig";
import { reachApi } from "../cluster/api-access";

export interface GrantUserOptions extends SaveKubeconfigOptions, Grant {
  /** How long the token lasts, from `10m` to `365d`. @default "8h" */
  readonly ttl?: string | undefined;
}

export interface GrantUserResult extends UserGrant {
  /** When this token ends, as the server says. Undefined after a dry run. */
  readonly expiresAt?: string | undefined;
  /** The user's other grant, whose tokens have ended. */
  readonly replaced: UserGrant[];
  /** A secret. Undefined if it went to a file, and after a dry run. */
  readonly kubeconfig?: string | undefined;
  readonly file?: string | undefined;
  /** The name of the user's context. */
  readonly context: string;
  readonly dryRun: boolean;
}

export interface UsersResult {
  readonly users: UserGrant[];
}

export interface RevokeUserOptions extends ClusterOptions, DryRunOptions {
  readonly user: string;
}

export interface RevokeUserResult {
  readonly revoked: UserGrant[];
  readonly dryRun: boolean;
}

const userSchema = shaped(
  /^(?=.{1,40}$)[a-z0-9]+([.-][a-z0-9]+)*$/,
  "a user's name: use up to 40 lowercase letters and digits, with single hyphens or dots between them",
);
const namespaceSchema = shaped(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, "a namespace's name");

export async function grantUser(
  context: Context,
  options: GrantUserOptions,
): Promise<GrantUserResult> {
  const { dryRun = false } = options;
  const grant = withoutUndefined({
    user: parse(userSchema, options.user, "The user"),
    role: parse(oneOf(userRoles), options.role, "The role"),
    namespace: parse(namespaceSchema.optional(), options.namespace, "The namespace"),
  });
  const seconds = ttlSeconds(options.ttl ?? "8h");
  return withAdminApi(context, options, async (api, admin) => {
    // No cluster's name has an @, so these entries are never an admin's.
    const name = `${grant.user}@${entryName(context, options, admin)}`;
    const textWith = (token: string): string =>
      tokenKubeconfig(admin, name, token, grant.namespace);
    const isSaved = options.file !== undefined || options.merge === true;
    // A file that will not do is refused before any earlier token is ended.
    const place = isSaved
      ? writeKubeconfig(context, { ...options, dryRun: true }, textWith(""), name)
      : { context: name };

    const replaced = (await listGrants(api, grant.user)).filter((it) => !isSameGrant(it, grant));
    const result = { ...grant, ...place, replaced, dryRun };
    if (dryRun) return namespaceOf(api, grant).then(() => result);
    const { token, expiresAt } = await issueToken(api, grant, seconds);
    if (!isSaved) return { ...result, expiresAt, kubeconfig: textWith(token) };
    writeKubeconfig(context, options, textWith(token), name);
    return { ...result, expiresAt };
  });
}

export function ttlSeconds(ttl: string): number {
  const seconds = durationSeconds(ttl);
  // Kubernetes makes no shorter token.
  if (seconds >= 600 && seconds <= 365 * 86_400) return seconds;
  throw new K3spanError(
    "invalid-input",
    `ttl: expected a time from 10m to 365d, such as 8h or 1h30m, not ${JSON.stringify(ttl)}.`,
  );
}

export async function users(context: Context, options: ClusterOptions): Promise<UsersResult> {
  return { users: await withAdminApi(context, options, (api) => listGrants(api)) };
}

export async function revokeUser(
  context: Context,
  options: RevokeUserOptions,
): Promise<RevokeUserResult> {
  const { cluster, dryRun = false } = options;
  const user = parse(userSchema, options.user, "The user");
  return withAdminApi(context, options, async (api) => {
    const all = await listGrants(api);
    const revoked = all.filter((it) => it.user === user);
    if (revoked.length === 0) {
      const names = all.map((it) => it.user);
      const hint = suggestion(user, names) || `It has ${names.join(", ") || "none"}.`;
      throw new K3spanError("not-found", `Cluster ${cluster} has no user ${user}. ${hint}`);
    }
    if (!dryRun) await revokeGrants(api, user);
    return { revoked, dryRun };
  });
}

/** `work` also gets the admin's kubeconfig for the API's own address, since a user has no tunnel. */
function withAdminApi<T>(
  context: Context,
  { cluster }: ClusterOptions,
  work: (api: KubeApi, admin: string) => Promise<T>,
): Promise<T> {
  return withWorkspace(context, async (workspace) => {
    const { record, outputs } = await runningCluster(workspace, cluster);
    const admin = kubeconfigOf(outputs);
    await reachApi(workspace, record);
    return withApi(admin, (api) => work(api, withServer(admin, outputs.apiEndpoint)));
  });
}
