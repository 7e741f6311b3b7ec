// What must be done before what, whatever the files are called.
import { groupBy } from "../objects";
import { suggestion } from "../spec/parse";
import type { Findings } from "./findings";
import {
  crdKind,
  definedKind,
  groupKind,
  isCustom,
  type KubeObject,
  objectId,
  runsPods,
  textsIn,
} from "./object";
import { isWebhook, webhookNeeds } from "./webhooks";
import { isManifest, type Manifest, type Ordered, type Release } from "./workload-set";

type AnyStep = Manifest | Release;

const kindsThatPodsName = ["ConfigMap", "PersistentVolumeClaim", "Secret", "ServiceAccount"];

export function inApplyOrder(
  manifests: readonly Manifest[],
  releases: readonly Release[],
  findings: Findings,
): Ordered<AnyStep>[] {
  const steps = [...manifests.toSorted((a, b) => rank(a.object) - rank(b.object)), ...releases];
  const ids = new Set(steps.map(({ id }) => id));
  const crds = manifests.filter(({ object }) => definedKind(object));
  const definitions = new Map(crds.map(({ id, object }) => [definedKind(object), id]));
  const forWebhooks = webhookNeeds(manifests);
  const groups = new Groups(steps, findings);

  function objectNeeds(manifest: Manifest): string[] {
    const { object, group } = manifest;
    // Whatever its folder waits for may need it.
    if (groupKind(object) === "Namespace") return [];
    const { namespace } = object.metadata;
    const named = runsPods(object) ? [...new Set(textsIn(object.spec))] : [];
    const definition = definitions.get(groupKind(object));
    // Any release may be the one that brings its CRD and its webhook.
    const bringers = isCustom(object) && !definition ? releases : [];
    return [
      objectId("Namespace", undefined, namespace ?? "default"),
      definition ?? "",
      // Operators fail without their kinds. And each new CRD makes the provider read all schemas again.
      ...(isCustom(object) || runsPods(object) ? crds : []).flatMap((it) =>
        it.group === group ? it.id : [],
      ),
      ...named.flatMap((name) => kindsThatPodsName.map((kind) => objectId(kind, namespace, name))),
      ...forWebhooks(manifest),
      ...bringers.filter((it) => !groups.follows(it.group, group)).map(({ id }) => id),
      ...groups.members(manifest.after),
    ];
  }

  function releaseNeeds({ namespace, after }: Release): string[] {
    const secrets = manifests.filter(
      ({ group, object }) => !group && object.metadata.namespace === namespace,
    );
    return [
      objectId("Namespace", undefined, namespace),
      ...secrets.map(({ id }) => id),
      ...groups.members(after),
    ];
  }

  const ordered = steps.map((step) => {
    const needs = new Set(isManifest(step) ? objectNeeds(step) : releaseNeeds(step));
    return { ...step, needs: [...needs].filter((id) => ids.has(id) && id !== step.id) };
  });
  return sorted(ordered, findings);
}

/** Folders and releases, by the names that `after` uses. */
class Groups {
  private readonly byName: ReadonlyMap<string, AnyStep[]>;

  constructor(steps: readonly AnyStep[], findings: Findings) {
    this.byName = groupBy(steps, ({ group }) => group);
    const names = [...this.byName.keys()].filter(Boolean);
    for (const { group, after } of steps) {
      for (const name of after.filter((it) => !names.includes(it))) {
        const hint = suggestion(name, names) || `There are ${names.join(", ")}.`;
        findings.add(`${group}: after`, `no folder or release is named ${name}. ${hint}`);
      }
    }
  }

  members(names: readonly string[]): string[] {
    return names.flatMap((name) => this.byName.get(name) ?? []).map(({ id }) => id);
  }

  /** Whether `later` is to come after `earlier`, directly or not. */
  follows(later: string, earlier: string): boolean {
    const reached = new Set([later]);
    for (const name of reached) {
      for (const next of this.byName.get(name)?.flatMap(({ after }) => after) ?? []) {
        if (next === earlier) return true;
        reached.add(next);
      }
    }
    return false;
  }
}

/** Keeps the given order, apart from moving each step's needs before it. */
function sorted<T extends Ordered<AnyStep>>(steps: readonly T[], findings: Findings): T[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const done = new Set<T>();
  let circle: string[] | undefined;
  const visit = (step: T, trail: string[]): void => {
    if (trail.includes(step.id)) circle ??= [...trail.slice(trail.indexOf(step.id)), step.id];
    if (circle || done.has(step)) return;
    for (const id of step.needs) visit(byId.get(id) as T, [...trail, step.id]);
    done.add(step);
  };
  for (const step of steps) visit(step, []);
  if (circle) findings.add("after", `makes a circle: ${circle.join(" waits for ")}`);
  return [...done];
}

/** So that `kubectl apply` could take them in this order too. */
function rank(object: KubeObject): number {
  if (["Namespace", crdKind].includes(groupKind(object))) return 0;
  if (isCustom(object)) return 4;
  if (isWebhook(object)) return 3;
  return runsPods(object) ? 2 : 1;
}
