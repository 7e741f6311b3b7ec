// How the objects of a Helm release differ between two of its revisions.
import { fieldOf, isJsonObject } from "../objects";
import { groupKind, type KubeObject } from "./object";

export interface FieldChange {
  /** Such as `spec.replicas`. */
  readonly path: string;
  /** Absent for a field that is added. A secret is "[secret]". */
  readonly before?: unknown;
  /** Absent for a field that is removed. */
  readonly after?: unknown;
}

export interface ReleaseChanges {
  readonly release: string;
  readonly created: readonly string[];
  readonly deleted: readonly string[];
  /** For each object that changes, by id. */
  readonly fields: Readonly<Record<string, FieldChange[]>>;
}

/** Starts the message in which the program passes a `ReleaseChanges` to the wrapper, as JSON. */
export const releaseChangesNote = "k3span:release-changes ";

export function changesBetween(
  before: ReadonlyMap<string, KubeObject>,
  after: ReadonlyMap<string, KubeObject>,
  hidesValues: boolean,
): Pick<ReleaseChanges, "created" | "fields"> {
  const masked = (value: unknown): unknown => (value === undefined ? undefined : "[secret]");
  const changed = [...after].flatMap(([id, object]) => {
    const fields = before.has(id) ? differences(before.get(id), object, "") : [];
    const shown =
      hidesValues || groupKind(object) === "Secret"
        ? fields.map(({ path, ...it }) => ({
            path,
            before: masked(it.before),
            after: masked(it.after),
          }))
        : fields;
    return shown.length > 0 ? [[id, shown] as const] : [];
  });
  return {
    created: [...after.keys()].filter((id) => !before.has(id)),
    fields: Object.fromEntries(changed),
  };
}

/** To Kubernetes, a null is a field that is absent. */
function differences(before: unknown, after: unknown, path: string): FieldChange[] {
  const isList = Array.isArray(before) && Array.isArray(after);
  if (!isList && !(isJsonObject(before) && isJsonObject(after))) {
    const change = { path, before: before ?? undefined, after: after ?? undefined };
    return change.before === change.after ? [] : [change];
  }
  return Object.keys({ ...before, ...after }).flatMap((key) => {
    const isPlain = !isList && /^[\w-]+$/.test(key);
    const step = isPlain ? `${path && "."}${key}` : `[${isList ? key : JSON.stringify(key)}]`;
    return differences(fieldOf(before, key), fieldOf(after, key), path + step);
  });
}

function fieldLine({ path, before, after }: FieldChange): string {
  const shown = (value: unknown): string =>
    value === "[secret]"
      ? value
      : (JSON.stringify(value) ?? "(none)").replace(/(?<=^.{200}).+/, "…");
  return `  ${path}: ${shown(before)} → ${shown(after)}`;
}

export function releaseLines({ release, created, deleted, fields }: ReleaseChanges): string[] {
  return [
    ...created.map((id) => `${release} creates ${id}`),
    ...Object.entries(fields).flatMap(([id, changes]) => [
      `${release} changes ${id}`,
      ...changes.map(fieldLine),
    ]),
    ...deleted.map((id) => `${release} deletes ${id}`),
  ];
}
