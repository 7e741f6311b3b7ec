// The labels by which pods are spread over zones, or pinned to a cloud.

export const regionLabel = "topology.kubernetes.io/region";

export interface Topology {
  readonly region?: string | undefined;
  readonly zone?: string | undefined;
  readonly instanceType?: string | undefined;
}

export function cloudLabels(
  cloud: string,
  { region, zone, instanceType }: Topology,
): Record<string, string> {
  const labels = {
    "k3span.io/cloud": cloud,
    [regionLabel]: region,
    "topology.kubernetes.io/zone": zone,
    "node.kubernetes.io/instance-type": instanceType,
    // k3s sets both to "k3s", and Kubernetes copies this one over the other wherever they differ.
    "beta.kubernetes.io/instance-type": instanceType,
  };
  return Object.fromEntries(
    Object.entries(labels).flatMap(([key, text]) => (text ? [[key, asLabelValue(text)]] : [])),
  );
}

/** An OpenStack cloud's names may hold anything. */
function asLabelValue(text: string): string {
  return text
    .replace(/[^\w.-]+/g, "-")
    .slice(0, 63)
    .replace(/^[-_.]+|[-_.]+$/g, "");
}
