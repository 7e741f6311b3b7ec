package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// datastore is the embedded etcd, SQLite behind kine, or the user's own.
type datastore struct {
	config     config
	node       identity
	isEtcd     bool
	memberName string

	// These are set by start.
	url     string
	tlsDir  string
	tls     *tls.Config
	etcd    etcdClient
	removed atomic.Bool
}

func openDatastore(c config, node identity) *datastore {
	d := &datastore{config: c, node: node}
	if exists(d.path("etcd/tombstone")) {
		// Reports differ on whether a removed server comes back, so a test can have either.
		if !exists(labDir + "/rejoin-after-removal") {
			fatalf("this node has been removed from the etcd cluster; delete %s to join it again", d.path(""))
		}
		infof("tombstone file has been detected, removing data dir to rejoin the cluster")
		d.setEtcdAside()
	}
	// k3s names an etcd member at every start, whatever its datastore.
	check(os.MkdirAll(d.path("etcd"), 0o700))
	d.memberName = remembered(d.path("etcd/name"), d.newMemberName())
	wantsEtcd := c.enabled("cluster-init") || c.text("server") != ""
	d.isEtcd = d.hasEtcdData() || (wantsEtcd && c.text("datastore-endpoint") == "")
	return d
}

func (d *datastore) path(name string) string { return d.config.dataPath("server", "db", name) }
func (d *datastore) hasEtcdData() bool       { return exists(d.path("etcd/member/wal")) }

func (d *datastore) mustJoin() bool {
	return d.isEtcd && !d.hasEtcdData() && d.config.text("server") != ""
}

// connect opens any datastore but the embedded etcd, which needs the bootstrap data first.
func (d *datastore) connect() etcdClient {
	if d.config.text("datastore-endpoint") != "" {
		return d.connectExternal()
	}
	return d.startKine()
}

// connectExternal knows one kind of the user's own datastores: a single etcd without TLS.
func (d *datastore) connectExternal() etcdClient {
	d.url = d.config.text("datastore-endpoint")
	if !strings.HasPrefix(d.url, "http://") || strings.Contains(d.url, ",") {
		notStoodIn("a --datastore-endpoint other than one http:// URL")
	}
	d.etcd = etcdClient{newClient(d.url, nil)}
	return d.etcd
}

func (d *datastore) newMemberName() string { return d.node.Name + "-" + randomHex(8) }

func (d *datastore) urlOn(port string) string {
	return "https://" + net.JoinHostPort(d.node.IPs[0], port)
}

// start returns once the embedded etcd, if any, takes writes. peer is the server to join through, if any.
func (d *datastore) start(authority keyPair, peer *client) {
	d.tlsDir = d.config.dataPath("server", "tls", "etcd")
	authority.issueServer("etcd-server", d.node.IPs...).renew(d.tlsDir + "/server-client")
	authority.issueClient("etcd-client").renew(d.tlsDir + "/client")
	d.tls = clientTLS(authority.Cert, loadKeyPair(d.tlsDir+"/client"))

	if d.isEtcd {
		d.startEtcd(peer)
	}
}

func (d *datastore) startEtcd(peer *client) {
	migrating := peer == nil && !d.hasEtcdData() && exists(d.path("state.db"))
	self := member{Name: d.memberName, PeerURLs: []string{d.urlOn("2380")}}

	cluster := []string{"--initial-cluster=" + self.String()}
	switch {
	case peer != nil:
		cluster = []string{"--initial-cluster=" + d.join(peer, self), "--initial-cluster-state=existing"}
	case d.hasEtcdData():
		infof("Starting etcd for existing cluster member")
	default:
		infof("Starting etcd for new cluster, cluster-reset=false")
	}
	d.url = "https://127.0.0.1:2379"
	d.launch(slices.Concat(cluster, []string{
		"--listen-client-urls=" + d.url + "," + d.urlOn("2379"), "--advertise-client-urls=" + d.urlOn("2379"),
		"--listen-peer-urls=" + d.urlOn("2380"), "--heartbeat-interval=300", "--election-timeout=3000", "--pre-vote",
	}, d.config.passedOn("etcd-arg"))...)

	retry(5*time.Second, infof, "Failed to test etcd connection", func() error {
		members, err := d.etcd.members()
		if err != nil || slices.ContainsFunc(members, func(m member) bool { return m.String() == self.String() }) {
			return err
		}
		return fmt.Errorf("this server is a not a member of the etcd cluster. Found %v, expect: %v", members, self)
	})
	if migrating {
		d.migrateFromSQLite()
	}
}

func (d *datastore) launch(args ...string) {
	args = append([]string{
		"--name=" + d.memberName, "--data-dir=" + d.path("etcd"), "--initial-advertise-peer-urls=" + d.urlOn("2380"),
		"--initial-cluster-token=" + randomHex(8), "--logger=zap", "--log-level=warn",
		// Hosts share the machine's page cache, which outlives their power cuts.
		"--unsafe-no-fsync",
	}, args...)
	for _, side := range []string{"--", "--peer-"} {
		args = append(args, side+"client-cert-auth", side+"trusted-ca-file="+d.tlsDir+"/server-ca.crt",
			side+"cert-file="+d.tlsDir+"/server-client.crt", side+"key-file="+d.tlsDir+"/server-client.key")
	}
	child{path: toolsDir + "/etcd", args: args, output: d, onExit: d.noteRemoval}.start()

	d.etcd = etcdClient{newClient(d.url, d.tls)}
	await("Waiting for etcd server to become available", d.etcd.checkQuorum)
}

// Only its log says that etcd was removed. It panics with the second sign if asked for its status.
var removalSigns = regexp.MustCompile("permanently removed from the cluster|failed to find local ID")

// Write passes etcd's log on.
func (d *datastore) Write(output []byte) (int, error) {
	if removalSigns.Match(output) {
		d.removed.Store(true)
	}
	return os.Stderr.Write(output)
}

func (d *datastore) noteRemoval(time.Duration) (restart bool) {
	if d.removed.Load() {
		writePrivate(d.path("etcd/tombstone"), nil)
		infof("This node has been removed from the cluster - please restart k3s to rejoin the cluster")
	}
	return false
}
