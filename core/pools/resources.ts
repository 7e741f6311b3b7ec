// Amounts of CPU, memory and the like, counted as the scheduler counts them.
import { mapValues } from "../objects";
import { quantity } from "../values/quantities";
import type { Container, PodSpec, Quantities } from "./api-objects";

/** By resource: `cpu` in millicores, and the others in bytes or pieces. All are whole numbers. */
export type Resources = Readonly<Record<string, number>>;

export function resourcesOf(quantities: Quantities = {}): Resources {
  return mapValues(
    quantities,
    (text, name) => Math.round(quantity(text) * (name === "cpu" ? 1000 : 1)) || 0,
  );
}

/** What the pod takes of a node, itself included as one of its `pods`. */
export function requestsOf(spec: PodSpec): Resources {
  let sidecars: Resources = {};
  let starting: Resources = {};
  for (const container of spec.initContainers ?? []) {
    // An init container runs beside the sidecars that started before it.
    const meanwhile = sum(sidecars, containerRequests(container));
    if (container.restartPolicy === "Always") sidecars = meanwhile;
    starting = larger(starting, meanwhile);
  }
  const running = spec.containers.map(containerRequests).reduce(sum, sidecars);
  const ofPod = { ...larger(starting, running), ...resourcesOf(spec.resources?.requests) };
  return sum(ofPod, { ...resourcesOf(spec.overhead), pods: 1 });
}

/** The API fills in a pod's requests from its limits, but not a template's. */
function containerRequests({ resources }: Container): Resources {
  return resourcesOf({ ...resources?.limits, ...resources?.requests });
}

function sum(one: Resources, other: Resources): Resources {
  return combined(one, other, (a, b) => a + b);
}

function larger(one: Resources, other: Resources): Resources {
  return combined(one, other, Math.max);
}

function combined(
  one: Resources,
  other: Resources,
  combine: (a: number, b: number) => number,
): Resources {
  const result = { ...one };
  for (const [name, amount] of Object.entries(other))
    result[name] = combine(one[name] ?? 0, amount);
  return result;
}

/** Such as `1500m cpu` or `512Mi memory`. */
export function amountInWords(name: string, amount: number): string {
  if (name === "cpu") return `${amount % 1000 === 0 ? amount / 1000 : `${amount}m`} cpu`;
  const isInBytes = /^(memory|ephemeral-storage|hugepages-)/.test(name);
  return `${isInBytes ? `${Math.round(amount / 2 ** 20)}Mi` : amount} ${name}`;
}
