package main

import (
	"cmp"
	"os"
	"strings"
	"sync/atomic"
)

var authorityNames = []string{"server-ca", "client-ca", "request-header-ca", "etcd/server-ca", "service"}

type server struct {
	config   config
	node     identity
	settings clusterSettings

	password      string
	agentPassword string
	// authorities are the same on every server of a cluster.
	authorities map[string]keyPair

	store *datastore
	api   *client
	ready atomic.Bool

	tunnels tunnels
	// knownNodes holds the latest []node.
	knownNodes atomic.Value
}

func runServer(c config) {
	exitOnSignal()
	infof("Starting k3s %s (00000000)", version())
	node := identify(c)
	c.defaultRangesFor(node)
	s := &server{config: c, node: node, settings: settingsOf(c)}
	check(os.MkdirAll(c.dataPath(), 0o755))
	check(os.MkdirAll(c.dataPath("server"), 0o700))

	s.store = openDatastore(c, s.node)
	if c.enabled("cluster-reset") {
		s.resetCluster()
		return
	}
	if c.text("cluster-reset-restore-path") != "" {
		fatalf("invalid flag use; --cluster-reset required with --cluster-reset-restore-path")
	}
	registries := loadRegistries(c)
	s.choosePasswords()
	var peer *client
	if s.store.mustJoin() {
		peer = s.bootstrapFromPeer()
	} else if !s.store.isEtcd {
		s.reconcileWith(s.store.connect())
	} else if s.store.hasEtcdData() {
		s.reconcileOnRestart()
	}
	s.loadAuthorities()
	s.ensureEncryptionKey()
	s.recordPasswords(s.passwords())
	s.api = newClient(s.apiserverURL(), clientTLS(s.serverCA().Cert, s.admin()))
	s.serve()

	s.store.start(s.authorities["etcd/server-ca"], peer)
	s.saveBootstrap()
	s.writeTokens()
	s.writeAdminKubeconfig()
	s.startControlPlane()
	s.finishReset()
	s.ready.Store(true)
	infof("k3s is up and running")
	notifyReady()

	go s.deployAddons()
	go s.controlNodes()
	go s.publishArgs()
	if s.store.isEtcd {
		go s.manageLearners()
	}
	local := &agent{config: c, node: s.node, serverURL: "https://127.0.0.1:" + s.port(), token: s.agentToken(), registries: registries, home: s}
	local.run()
	select {}
}

func (s *server) port() string      { return s.config.text("https-listen-port") }
func (s *server) serverCA() keyPair { return s.authorities["server-ca"] }
func (s *server) clientCA() keyPair { return s.authorities["client-ca"] }

func (s *server) path(name string) string    { return s.config.dataPath("server", name) }
func (s *server) tlsPath(name string) string { return s.config.dataPath("server", "tls", name) }

func (s *server) admin() keyPair {
	return loadKeyPair(s.clientCA().issueClient("system:admin", "system:masters").renew(s.tlsPath("client-admin")))
}

func (s *server) advertiseAddress() string {
	return cmp.Or(s.config.text("advertise-address"), s.config.first("node-external-ip"), s.node.IPs[0])
}

// bootstrapFromPeer fetches the cluster's authorities. Unlike an agent, a server dies if it cannot.
func (s *server) bootstrapFromPeer() *client {
	url, serverToken := s.config.text("server"), s.config.secret("token")
	step := func(what string, err error) {
		if err != nil {
			fatalf("preparing server: failed to bootstrap cluster data: %s: %v", what, err)
		}
	}
	peer, err := connect(url, "server", serverToken)
	step("failed to validate token", err)
	infof("Managed etcd cluster not yet initialized")

	asAgent, err := connect(url, "node", cmp.Or(s.config.secret("agent-token"), serverToken))
	step("failed to validate token", err)
	var cluster clusterSettings
	if err := asAgent.get("/v1-k3s/config", &cluster); err != nil {
		warnf("Skipping cluster configuration validation: %v", err)
	} else {
		step("failed to validate server configuration", s.settings.mustMatch(cluster))
	}

	var data bootstrapData
	step("failed to retrieve bootstrap data", peer.get("/v1-k3s/server-bootstrap", &data))
	s.reconcile(data)
	return peer
}

func (s *server) loadAuthorities() {
	s.authorities = map[string]keyPair{}
	for _, name := range authorityNames {
		if !exists(s.tlsPath(name + ".crt")) {
			newAuthority("k3s-" + strings.ReplaceAll(name, "/", "-")).save(s.tlsPath(name))
		}
		s.authorities[name] = loadKeyPair(s.tlsPath(name))
	}
}
