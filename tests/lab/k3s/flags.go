package main

import (
	"maps"
	"strings"
)

type flagKind int

const (
	textFlag flagKind = iota
	numberFlag
	switchFlag
	listFlag
)

var sharedFlags = map[flagKind]string{
	textFlag: `config vmodule log token token-file server data-dir node-name bind-address resolv-conf
		flannel-iface flannel-conf flannel-cni-conf container-runtime-endpoint image-service-endpoint
		default-runtime pause-image snapshotter private-registry image-credential-provider-bin-dir
		image-credential-provider-config vpn-auth vpn-auth-file`,
	numberFlag: `v lb-server-port`,
	switchFlag: `debug alsologtostderr with-node-id protect-kernel-defaults selinux docker
		disable-default-registry-endpoint enable-pprof rootless prefer-bundled-bin nonroot-devices`,
	listFlag: `node-label node-taint node-ip node-external-ip node-internal-dns node-external-dns
		kubelet-arg kube-proxy-arg airgap-extra-registry`,
}

var serverFlags = map[flagKind]string{
	textFlag: `cluster-reset-restore-path agent-token agent-token-file advertise-address cluster-domain
		service-node-port-range flannel-backend egress-selector-mode servicelb-namespace
		write-kubeconfig write-kubeconfig-mode write-kubeconfig-group helm-job-image datastore-endpoint
		datastore-cafile datastore-certfile datastore-keyfile default-local-storage-path
		system-default-registry secrets-encryption-provider etcd-snapshot-name etcd-snapshot-dir
		etcd-snapshot-schedule-cron etcd-snapshot-reconcile-interval etcd-s3-endpoint
		etcd-s3-endpoint-ca etcd-s3-access-key etcd-s3-secret-key etcd-s3-session-token etcd-s3-bucket
		etcd-s3-bucket-lookup-type etcd-s3-region etcd-s3-folder etcd-s3-proxy etcd-s3-config-secret
		etcd-s3-timeout`,
	numberFlag: `https-listen-port advertise-port etcd-snapshot-retention etcd-s3-retention`,
	switchFlag: `cluster-init cluster-reset tls-san-security flannel-ipv6-masq flannel-external-ip
		disable-scheduler disable-cloud-controller disable-kube-proxy disable-network-policy
		disable-helm-controller disable-agent disable-apiserver disable-controller-manager disable-etcd
		embedded-registry supervisor-metrics secrets-encryption etcd-expose-metrics
		etcd-disable-snapshots etcd-snapshot-compress etcd-s3 etcd-s3-skip-ssl-verify etcd-s3-insecure`,
	listFlag: `tls-san cluster-cidr cluster-dns service-cidr disable etcd-arg kube-apiserver-arg
		kube-scheduler-arg kube-controller-manager-arg kube-cloud-controller-manager-arg`,
}

var snapshotFlags = map[flagKind]string{
	textFlag: `config log node-name data-dir etcd-token etcd-server name output etcd-snapshot-dir
		etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-access-key etcd-s3-secret-key etcd-s3-session-token
		etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-region etcd-s3-folder etcd-s3-proxy
		etcd-s3-config-secret etcd-s3-timeout`,
	numberFlag: `etcd-snapshot-retention etcd-s3-retention`,
	switchFlag: `debug alsologtostderr etcd-snapshot-compress etcd-s3 etcd-s3-skip-ssl-verify etcd-s3-insecure`,
}

var flagTables = map[string][]map[flagKind]string{
	"agent":         {sharedFlags},
	"server":        {sharedFlags, serverFlags},
	"etcd-snapshot": {snapshotFlags},
	"token":         {{textFlag: `data-dir kubeconfig token server new-token`}},
	"certificate":   {{textFlag: `config log data-dir`, switchFlag: `debug alsologtostderr`, listFlag: `service`}},
}

var flagAliases = map[string]string{
	"c": "config", "d": "data-dir", "i": "node-ip", "l": "log",
	"o": "write-kubeconfig", "s": "server", "t": "token",
}

var flagDefaults = map[string]string{
	"cluster-cidr":            "10.42.0.0/16",
	"cluster-domain":          "cluster.local",
	"data-dir":                "/var/lib/rancher/k3s",
	"egress-selector-mode":    "agent",
	"etcd-snapshot-retention": "5",
	"flannel-backend":         "vxlan",
	"https-listen-port":       "6443",
	"lb-server-port":          "6444",
	"name":                    "on-demand",
	"pause-image":             "rancher/mirrored-pause:3.6",
	"private-registry":        "/etc/rancher/k3s/registries.yaml",
	"service-cidr":            "10.43.0.0/16",
	"service-node-port-range": "30000-32767",
	"write-kubeconfig":        adminKubeconfig,
	"write-kubeconfig-mode":   "600",
}

var flagVariables = map[string]string{
	"agent-token":           "K3S_AGENT_TOKEN",
	"agent-token-file":      "K3S_AGENT_TOKEN_FILE",
	"cluster-init":          "K3S_CLUSTER_INIT",
	"cluster-reset":         "K3S_CLUSTER_RESET",
	"data-dir":              "K3S_DATA_DIR",
	"datastore-endpoint":    "K3S_DATASTORE_ENDPOINT",
	"node-name":             "K3S_NODE_NAME",
	"server":                "K3S_URL",
	"token":                 "K3S_TOKEN",
	"token-file":            "K3S_TOKEN_FILE",
	"write-kubeconfig":      "K3S_KUBECONFIG_OUTPUT",
	"write-kubeconfig-mode": "K3S_KUBECONFIG_MODE",
}

// Ignoring these would give a cluster of another shape than the one asked for.
var unimplementedFlags = strings.Fields(`
	disable-agent disable-apiserver disable-etcd docker container-runtime-endpoint rootless vpn-auth
	vpn-auth-file advertise-port`)

func flagsOf(command string) map[string]flagKind {
	kinds := map[string]flagKind{}
	for _, table := range flagTables[command] {
		for kind, names := range table {
			for _, name := range strings.Fields(names) {
				kinds[name] = kind
			}
		}
	}
	return kinds
}

func aliasesOf(command string) map[string]string {
	aliases := maps.Clone(flagAliases)
	switch command {
	case "certificate":
		aliases["s"] = "service"
	case "etcd-snapshot":
		maps.Copy(aliases, map[string]string{"dir": "etcd-snapshot-dir", "o": "output", "s": "etcd-server", "t": "etcd-token"})
		for name := range flagsOf(command) {
			if short := strings.TrimPrefix(name, "etcd-"); strings.HasPrefix(short, "s3") || short == "snapshot-compress" || short == "snapshot-retention" {
				aliases[short] = name
			}
		}
	}
	return aliases
}
