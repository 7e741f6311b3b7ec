// k3s's config.yaml keys, sorted by what k3span must know of them.
const words = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

/** An agent exits on any other key, so the cluster's config reaches agents through this list. */
export const agentKeys = words(`
  debug v vmodule log alsologtostderr token token-file server data-dir node-name with-node-id
  node-label node-taint node-ip node-external-ip node-internal-dns node-external-dns bind-address
  resolv-conf flannel-iface flannel-conf flannel-cni-conf kubelet-arg kube-proxy-arg
  protect-kernel-defaults selinux lb-server-port docker container-runtime-endpoint
  image-service-endpoint default-runtime pause-image snapshotter private-registry
  disable-default-registry-endpoint airgap-extra-registry image-credential-provider-bin-dir
  image-credential-provider-config vpn-auth vpn-auth-file enable-pprof rootless
  prefer-bundled-bin nonroot-devices`);

/** A server that differs from the others in one of these cannot join. */
export const keysAllServersShare = words(`
  cluster-cidr service-cidr cluster-dns cluster-domain disable-cloud-controller
  disable-helm-controller disable-network-policy egress-selector-mode flannel-backend
  flannel-external-ip flannel-ipv6-masq secrets-encryption secrets-encryption-provider
  embedded-registry supervisor-metrics https-listen-port datastore-endpoint`);

/** Agents ask a server for these when they start, and at no other time. */
export const keysAgentsFetch = words(`
  cluster-dns disable-cloud-controller disable-kube-proxy disable-network-policy
  egress-selector-mode embedded-registry flannel-backend flannel-external-ip flannel-ipv6-masq
  https-listen-port service-node-port-range supervisor-metrics system-default-registry`);

/** Keys that are fixed once addresses and names have been handed out, with k3s's defaults. */
export const foundingDefaults = {
  "cluster-cidr": "10.42.0.0/16",
  "service-cidr": "10.43.0.0/16",
  "cluster-domain": "cluster.local",
} as const;

export const serverKeys: ReadonlySet<string> = new Set([
  ...keysAllServersShare,
  ...words(`
    cluster-init agent-token agent-token-file tls-san tls-san-security advertise-address
    advertise-port service-node-port-range servicelb-namespace write-kubeconfig
    write-kubeconfig-mode write-kubeconfig-group helm-job-image kube-apiserver-arg
    kube-scheduler-arg kube-controller-manager-arg kube-cloud-controller-manager-arg
    default-local-storage-path disable disable-scheduler disable-kube-proxy
    system-default-registry`),
]);

export function isServerKey(key: string): boolean {
  return serverKeys.has(key) || /^(etcd|datastore)-/.test(key);
}

/** Their values are kept out of the journal lines that an error shows. */
export const secretKeys = words(`
  token agent-token vpn-auth datastore-endpoint etcd-s3-access-key etcd-s3-secret-key
  etcd-s3-session-token`);

/** `key+` is k3s's way to append to `key`. */
export function baseKey(key: string): string {
  return key.replace(/\+$/, "");
}
