package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

const resetFlag = "reset-flag"

// resetCluster makes this server etcd's only member, with its own data or a snapshot's. It
// migrates nothing from SQLite: such a server is left with an empty etcd, which its next start prefers.
func (s *server) resetCluster() {
	snapshot := s.config.text("cluster-reset-restore-path")
	s.refuseBadReset(snapshot)
	s.choosePasswords()
	check(os.RemoveAll(s.config.dataPath("agent", balancerFile)))

	self := member{Name: s.store.newMemberName(), PeerURLs: []string{s.store.urlOn("2380")}}
	if from := bucketOf(s.config); from != nil && snapshot != "" {
		// With etcd-s3, the path is an object's bare name, even where such a file exists.
		check(from.open())
		infof("Retrieving etcd snapshot %s from S3", snapshot)
		snapshot = must(from.download(snapshot, cmp.Or(s.config.text("etcd-snapshot-dir"), s.store.path("snapshots"))))
	}
	if snapshot != "" {
		s.store.restore(snapshot, self)
	}
	writePrivate(s.store.path("etcd/name"), []byte(self.Name+"\n"))
	writePrivate(s.store.path(resetFlag), nil)

	infof("Starting etcd for new cluster, cluster-reset=true")
	withLoneEtcd(s.store.path("etcd"), func(etcd etcdClient) {
		await("Waiting for the other members to be dropped", func() error {
			members, err := etcd.members()
			if err != nil || len(members) != 1 {
				return errors.Join(err, fmt.Errorf("found %v", members))
			}
			return etcd.move(members[0], self.PeerURLs[0])
		})
		// As in k3s, a wrong token shows only now, when the data has already been replaced.
		data := must(etcd.readBootstrap(s.password))
		if exists(s.tlsPath("")) {
			infof("Cluster reset: backing up certificates directory to %s", backUpCertificates(s.path("")))
		}
		s.writeBootstrapToDisk(data)
	}, "--name="+self.Name, "--force-new-cluster")

	s.loadAuthorities()
	s.ensureEncryptionKey()
	s.recordPasswords(s.passwords())
	s.writeTokens()
	infof("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. " +
		"Backup and delete ${datadir}/server/db on each peer etcd server and rejoin the nodes")
}

func (s *server) refuseBadReset(snapshot string) {
	switch {
	case s.config.text("server") != "":
		fatalf("cannot perform cluster-reset while server URL is set - remove server from configuration before resetting")
	case snapshot != "" && s.config.text("token") == "" && !exists(s.path("token")):
		fatalf("%s does not exist, please pass --token to complete the restoration", s.path("token"))
	case snapshot == "" && exists(s.store.path(resetFlag)):
		fatalf("Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and start k3s "+
			"normally. If you need to perform another cluster reset, you must first manually delete the %s file", s.store.path(resetFlag))
	}
	// A k3s that is still running holds the port.
	check(must(net.Listen("tcp", ":"+s.port())).Close())
}

func (d *datastore) restore(snapshot string, self member) {
	if info, err := os.Stat(snapshot); err != nil {
		fatalf("etcd: snapshot path does not exist: %s", snapshot)
	} else if info.IsDir() {
		fatalf("etcd: snapshot path must be a file, not a directory: %s", snapshot)
	}
	if strings.HasSuffix(snapshot, zipSuffix) {
		snapshot = must(unzip(snapshot))
	}
	if exists(d.path("etcd")) {
		infof("Pre-restore etcd database moved to %s", d.setEtcdAside())
	}
	check(unpackSnapshot(snapshot, d.path("etcd"), self))
}

func (d *datastore) setEtcdAside() string {
	old := d.path(fmt.Sprintf("etcd-old-%d", time.Now().Unix()))
	check(os.Rename(d.path("etcd"), old))
	return old
}

// finishReset frees this node's name, which the restored data may tie to another host's password.
func (s *server) finishReset() {
	if exists(s.store.path(resetFlag)) {
		await("Waiting to delete the old node password secret", func() error {
			return s.api.delete(systemSecrets + "/" + s.node.Name + nodePasswordSuffix)
		})
		check(os.Remove(s.store.path(resetFlag)))
	}
}
