// A user is a ServiceAccount with one binding. Unlike a certificate's, its access can be ended.
import { K3spanError } from "../errors";
import type { KubeObject } from "../manifests/object";
import { digest, withoutUndefined } from "../objects";
import type { KubeApi } from "./api";

/** Kubernetes' own roles for people. */
export const userRoles = ["view", "edit", "admin", "cluster-admin"] as const;

export type UserRole = (typeof userRoles)[number];

export interface Grant {
  readonly user: string;
  readonly role: UserRole;
  /** Undefined for the whole cluster. */
  readonly namespace?: string | undefined;
}

export interface UserGrant extends Grant {
  /** When the last of its tokens ends. Undefined if none was made. */
  readonly expiresAt?: string | undefined;
}

const rbac = "rbac.authorization.k8s.io";
const accountKind = { apiVersion: "v1", kind: "ServiceAccount" };
const bindingKinds = ["RoleBinding", "ClusterRoleBinding"];
/** Whoever may write here can become any account already. */
const home = "kube-system";
const fieldManager = "k3span";
const keys = {
  user: "k3span.io/user",
  role: "k3span.io/role",
  namespace: "k3span.io/namespace",
  expiresAt: "k3span.io/expires-at",
};

/** @param user @default all */
export async function listGrants(api: KubeApi, user?: string): Promise<UserGrant[]> {
  return (await accountsOf(api, user)).map(({ metadata: { labels = {}, annotations = {} } }) =>
    withoutUndefined({
      user: labels[keys.user] ?? "",
      role: annotations[keys.role] as UserRole,
      namespace: annotations[keys.namespace],
      expiresAt: annotations[keys.expiresAt],
    }),
  );
}

export function isSameGrant(a: Grant, b: Grant): boolean {
  return accountName(a) === accountName(b);
}

/** Undefined for a grant in the whole cluster. */
export async function namespaceOf(
  api: KubeApi,
  { namespace }: Grant,
): Promise<KubeObject | undefined> {
  if (namespace === undefined) return undefined;
  const live = await api.get({
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: namespace },
  });
  if (live) return live;
  throw new K3spanError("not-found", `The cluster has no namespace ${namespace}. Create it first.`);
}

/** Makes this the user's only grant, and gives a new token for it. */
export async function issueToken(
  api: KubeApi,
  grant: Grant,
  seconds: number,
): Promise<{ token: string; expiresAt: string }> {
  const binding = bindingFor(grant, await namespaceOf(api, grant));
  await revokeGrants(api, grant.user, grant);
  const earlier = (await listGrants(api, grant.user))[0]?.expiresAt;
  const account = accountFor({ ...grant, expiresAt: earlier });
  // The account comes first and goes last, so that a call that is cut short leaves a listed user.
  await api.apply(account, fieldManager);
  await api.apply(binding, fieldManager);
  const issued = await api.requestToken(account, seconds);
  if (!earlier || Date.parse(earlier) < Date.parse(issued.expiresAt))
    await api.apply(accountFor({ ...grant, expiresAt: issued.expiresAt }), fieldManager);
  return issued;
}

export async function revokeGrants(api: KubeApi, user: string, kept?: Grant): Promise<void> {
  const labelSelector = `${keys.user}=${user}`;
  const bindings = await Promise.all(
    bindingKinds.map((kind) => api.list({ apiVersion: `${rbac}/v1`, kind }, { labelSelector })),
  );
  for (const object of [...bindings.flat(), ...(await accountsOf(api, user))])
    if (!kept || object.metadata.name !== accountName(kept)) await api.delete(object, "Background");
}

function accountsOf(api: KubeApi, user: string | undefined): Promise<readonly KubeObject[]> {
  const labelSelector = user === undefined ? keys.user : `${keys.user}=${user}`;
  return api.list(accountKind, { namespace: home, labelSelector });
}

/** The API trusts a token for some seconds after its account has gone, so another grant gets another name. */
function accountName({ user, role, namespace = "" }: Grant): string {
  return `k3span-user-${user}-${digest(`${role} ${namespace}`).slice(0, 10)}`;
}

function accountFor(grant: UserGrant): KubeObject {
  const annotations = withoutUndefined({
    [keys.role]: grant.role,
    [keys.namespace]: grant.namespace,
    [keys.expiresAt]: grant.expiresAt,
  }) as Record<string, string>;
  const labels = { [keys.user]: grant.user };
  return {
    ...accountKind,
    metadata: { name: accountName(grant), namespace: home, labels, annotations },
    automountServiceAccountToken: false,
  };
}

function bindingFor(grant: Grant, liveNamespace: KubeObject | undefined): KubeObject {
  const { user, role, namespace } = grant;
  const name = accountName(grant);
  // As the Namespace's own, it does not keep a manifest set from deleting that.
  const owner = {
    apiVersion: "v1",
    kind: "Namespace",
    name: namespace,
    uid: liveNamespace?.metadata.uid,
  };
  return {
    apiVersion: `${rbac}/v1`,
    kind: namespace === undefined ? "ClusterRoleBinding" : "RoleBinding",
    metadata: {
      name,
      ...(namespace && { namespace, ownerReferences: [owner] }),
      labels: { [keys.user]: user },
    },
    roleRef: { apiGroup: rbac, kind: "ClusterRole", name: role },
    subjects: [{ kind: accountKind.kind, name, namespace: home }],
  };
}
