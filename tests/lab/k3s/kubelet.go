package main

import (
	"cmp"
	"strings"
)

func (a *agent) kubeconfigFor(name string, identity keyPair) string {
	return writePrivate(a.path(name+".kubeconfig"), kubeconfig("https://"+a.localAddress(), a.credentials.ServerCA, identity))
}

func (a *agent) startKubelet() {
	serving := a.credentials.Serving.save(a.path("serving-kubelet"))
	a.credentials.Kubelet.save(a.path("client-kubelet"))
	settings := writeJSON(a.path("etc/kubelet.json"), object{
		"apiVersion":               "kubelet.config.k8s.io/v1beta1",
		"kind":                     "KubeletConfiguration",
		"authentication":           object{"x509": object{"clientCAFile": a.path("client-ca.crt")}},
		"tlsCertFile":              serving + ".crt",
		"tlsPrivateKeyFile":        serving + ".key",
		"clusterDNS":               []string{a.settings.Critical["cluster-dns"]},
		"clusterDomain":            a.settings.Critical["cluster-domain"],
		"resolvConf":               cmp.Or(a.config.text("resolv-conf"), "/etc/resolv.conf"),
		"containerRuntimeEndpoint": "unix://" + containerdSocket,
		"serializeImagePulls":      false,
		"volumePluginDir":          "/var/lib/kubelet/volume-plugins",
		// The default of Kubernetes 1.35. The flag --fail-cgroupv1 wins over it.
		"failCgroupV1": version() >= "v1.35",

		// A lab host is a container on a shared machine, whose memory and disk are not its concern.
		"failSwapOn":                  false,
		"cgroupsPerQOS":               false,
		"enforceNodeAllocatable":      []string{},
		"evictionHard":                object{"nodefs.available": "1Mi"},
		"imageGCHighThresholdPercent": 100,
	})

	args := []string{
		"--version=" + version(),
		"--config=" + settings,
		"--kubeconfig=" + a.kubeconfigFor("kubelet", a.credentials.Kubelet),
		"--hostname-override=" + a.node.Name,
		"--node-ip=" + strings.Join(a.node.IPs, ","),
		"--node-labels=" + strings.Join(a.config["node-label"], ","),
	}
	if taints := a.config["node-taint"]; len(taints) > 0 {
		args = append(args, "--register-with-taints="+strings.Join(taints, ","))
	}
	if !a.settings.enabled("disable-cloud-controller") {
		args = append(args, "--cloud-provider=external")
	}
	child{name: "kubelet", path: kubernetesDir + "/kubelet-" + version(), args: append(args, a.config.passedOn("kubelet-arg")...)}.start()
}

func (a *agent) startKubeProxy() {
	child{path: kubernetesDir + "/kube-proxy", args: append([]string{
		"--kubeconfig=" + a.kubeconfigFor("kubeproxy", a.credentials.KubeProxy),
		"--hostname-override=" + a.node.Name,
		"--cluster-cidr=" + a.settings.Critical["cluster-cidr"],
		"--proxy-mode=iptables", "--healthz-bind-address=127.0.0.1",
		// The connection table's limits belong to the machine's kernel.
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0",
	}, a.config.passedOn("kube-proxy-arg")...)}.start()
}
