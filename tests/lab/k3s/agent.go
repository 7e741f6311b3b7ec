package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

var errNodePassword = errors.New("Node password rejected, duplicate hostname or contents of " +
	"'/etc/rancher/node/password' may not match server node-passwd entry, try enabling a unique node " +
	"name with the --with-node-id flag")

// serverKubeletDelay is how long a server is "active" with no kubelet, at the least.
const serverKubeletDelay = 2 * time.Second

// agent is the part of k3s that runs pods, on workers and on servers.
type agent struct {
	config     config
	node       identity
	serverURL  string
	token      string
	registries registries
	// home is the server that this agent is part of, if any.
	home *server

	settings    clusterSettings
	credentials nodeCredentials
}

func runAgent(c config) {
	exitOnSignal()
	token := c.secret("token")
	if token == "" {
		fatalf("--token is required")
	}
	if c.text("server") == "" {
		fatalf("--server is required")
	}
	infof("Starting k3s agent %s (00000000)", version())
	check(os.MkdirAll(c.dataPath(), 0o755))
	a := &agent{config: c, node: identify(c), serverURL: c.text("server"), token: token, registries: loadRegistries(c)}
	a.run()
	a.awaitCloudController()
	infof("k3s agent is up and running")
	notifyReady()
	select {}
}

// run returns once the node is registered and flannel is started. It reads the servers' settings once.
func (a *agent) run() {
	started := time.Now()
	check(os.MkdirAll(a.path(""), 0o700))
	servers := startBalancer(a.localAddress(), a.serverURL, a.path(balancerFile))
	a.enrol()
	a.requireFamilies()
	if a.home == nil {
		// Its certificate keeps a running agent working when the token changes.
		go servers.follow(a.apiAs(a.credentials.Kubelet))
	}

	a.kubeconfigFor("k3scontroller", a.credentials.Controller)
	a.preparePodNetwork()
	a.startContainerd()
	if a.home != nil {
		time.Sleep(time.Until(started.Add(serverKubeletDelay)))
	}
	a.startTunnel()
	a.startKubelet()
	if !a.settings.DisableKubeProxy {
		a.startKubeProxy()
	}
	await("Waiting for node "+a.node.Name+" to register", a.describeNode)
	infof("Annotations and labels have been set successfully on node: %s", a.node.Name)
	a.startFlannel()
}

func (a *agent) path(name string) string { return a.config.dataPath("agent", name) }
func (a *agent) localAddress() string    { return "127.0.0.1:" + a.config.text("lb-server-port") }

func (a *agent) apiAs(identity keyPair) *client {
	return newClient("https://"+a.localAddress(), clientTLS(a.credentials.ServerCA, identity))
}

// enrol never gives up, whether the server is away, the token wrong or the name taken.
func (a *agent) enrol() {
	var supervisor *client
	retry(2*time.Second, errorf, "Failed to validate connection to cluster at "+a.serverURL, func() (err error) {
		supervisor, err = connect("https://"+a.localAddress(), "node", a.token)
		return err
	})
	retry(5*time.Second, infof, "Waiting to retrieve agent configuration; server is not ready", func() error {
		if err := supervisor.get("/v1-k3s/config", &a.settings); err != nil {
			return fmt.Errorf("failed to retrieve configuration from server: %w", err)
		}
		err := supervisor.post("/v1-k3s/node-credentials", a.node, &a.credentials)
		if hasStatus(err, http.StatusForbidden) {
			err = errNodePassword
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.path("serving-kubelet.crt"), err)
		}
		return nil
	})
	writePrivate(a.path("server-ca.crt"), a.credentials.ServerCA)
	writePrivate(a.path("client-ca.crt"), a.credentials.ClientCA)
}

// describeNode sets labels and annotations at every start. It never removes one, nor touches taints.
func (a *agent) describeNode() error {
	labels := object{}
	for _, label := range a.config.list("node-label") {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	annotations := a.flannelOverrides()
	annotations[hostnameAnnotation] = a.node.Name
	annotations[internalIPAnnotation] = strings.Join(a.node.IPs, ",")
	if len(a.node.ExternalIPs) > 0 {
		annotations[externalIPAnnotation] = strings.Join(a.node.ExternalIPs, ",")
	}

	api := a.apiAs(a.credentials.Kubelet)
	defer api.transport.CloseIdleConnections()
	if a.home != nil {
		api = a.home.api
		labels["node-role.kubernetes.io/control-plane"] = "true"
		if a.home.store.isEtcd {
			labels[etcdRoleLabel] = "true"
			annotations[memberNameAnnotation] = a.home.store.memberName
			annotations[memberIPAnnotation] = a.node.IPs[0]
		}
	}
	return api.patch(nodesPath+"/"+a.node.Name, object{"metadata": object{"labels": labels, "annotations": annotations}})
}
