export const roles = ["master", "ha", "worker"] as const;
export type Role = (typeof roles)[number];

/** Whether nodes reach each other by their public addresses, their private ones, or over Tailscale. */
export type Reach = "public" | "private" | "tailnet";

type Scalar = string | number | boolean;

/** The keys of k3s's config.yaml. Null takes a key away. */
export type K3sConfig = Record<string, Scalar | Scalar[] | null>;
