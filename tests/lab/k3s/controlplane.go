package main

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// startControlPlane returns once the API is ready.
func (s *server) startControlPlane() {
	s.startAPIServer()
	await("Waiting for API server to become available", func() error { return s.api.get("/readyz", nil) })
	infof("Kube API server is now running")

	if !s.config.enabled("disable-controller-manager") {
		s.startController("kube-controller-manager",
			"--allocate-node-cidrs",
			"--cluster-cidr="+s.settings.Critical["cluster-cidr"],
			"--service-cluster-ip-range="+s.settings.Critical["service-cidr"],
			"--root-ca-file="+s.tlsPath("server-ca.crt"),
			"--service-account-private-key-file="+s.tlsPath("service.key"),
			"--cluster-signing-cert-file="+s.tlsPath("client-ca.crt"),
			"--cluster-signing-key-file="+s.tlsPath("client-ca.key"),
			"--flex-volume-plugin-dir="+s.config.dataPath("server", "volume-plugins"),
			"--kube-api-qps=100", "--kube-api-burst=200")
	}
	if !s.config.enabled("disable-scheduler") {
		s.startController("kube-scheduler")
	}
}

func (s *server) startAPIServer() {
	serving := s.serverCA().issueServer("kube-apiserver", apiserverAddress).renew(s.tlsPath("serving-kube-apiserver"))
	toKubelets := s.clientCA().issueClient("system:apiserver", "system:masters").renew(s.tlsPath("client-kube-apiserver"))
	toExtensions := s.authorities["request-header-ca"].issueClient("system:auth-proxy").renew(s.tlsPath("client-auth-proxy"))
	issuer := "https://kubernetes.default.svc." + s.config.text("cluster-domain")

	child{path: kubernetesDir + "/kube-apiserver", args: slices.Concat([]string{
		"--version=" + apiVersion,
		"--bind-address=" + apiserverAddress, "--secure-port=" + s.port(), "--permit-port-sharing",
		"--permit-address-sharing", "--advertise-address=" + s.advertiseAddress(),
		"--tls-cert-file=" + serving + ".crt", "--tls-private-key-file=" + serving + ".key",

		"--etcd-servers=" + s.store.url, "--etcd-cafile=" + s.tlsPath("etcd/server-ca.crt"),
		"--etcd-certfile=" + s.tlsPath("etcd/client.crt"), "--etcd-keyfile=" + s.tlsPath("etcd/client.key"),

		"--anonymous-auth=false", "--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction",
		"--client-ca-file=" + s.tlsPath("client-ca.crt"),
		"--requestheader-client-ca-file=" + s.tlsPath("request-header-ca.crt"),
		"--requestheader-allowed-names=system:auth-proxy",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + toExtensions + ".crt", "--proxy-client-key-file=" + toExtensions + ".key",
		"--service-account-issuer=" + issuer, "--api-audiences=" + issuer + ",k3s",
		"--service-account-key-file=" + s.tlsPath("service.key"),
		"--service-account-signing-key-file=" + s.tlsPath("service.key"),

		"--kubelet-certificate-authority=" + s.tlsPath("server-ca.crt"),
		"--kubelet-client-certificate=" + toKubelets + ".crt", "--kubelet-client-key=" + toKubelets + ".key",

		"--service-cluster-ip-range=" + s.settings.Critical["service-cidr"],
		"--service-node-port-range=" + s.config.text("service-node-port-range"),
		"--allow-privileged", "--enable-aggregator-routing", "--profiling=false",
	}, s.encryptionArgs(), s.egressArgs(), s.config.passedOn("kube-apiserver-arg"))}.start()
}

func (s *server) startController(name string, args ...string) {
	identity := s.clientCA().issueClient("system:"+name, "system:masters")
	file := s.config.dataPath("server", "cred", strings.TrimPrefix(name, "kube-")+".kubeconfig")
	child{
		path: kubernetesDir + "/" + name,
		args: slices.Concat(args, []string{
			"--kubeconfig=" + writePrivate(file, kubeconfig(s.apiserverURL(), s.serverCA().Cert, identity)),
			"--secure-port=0", "--leader-elect=" + strconv.FormatBool(s.store.isEtcd),
			"--leader-elect-lease-duration=25s", "--leader-elect-renew-deadline=20s", "--leader-elect-retry-period=3s",
		}, s.config.passedOn(name+"-arg")),
		// A lease lost on a starved machine must not look like a restart of k3s.
		onExit: func(ranFor time.Duration) bool { return ranFor > 20*time.Second },
	}.start()
}
