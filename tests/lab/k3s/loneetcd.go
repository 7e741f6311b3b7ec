package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	loneClientURL = "http://127.0.0.1:2399"
	lonePeerURL   = "http://127.0.0.1:2400"
)

func etcdctl(args ...string) error {
	if output, err := exec.Command(toolsDir+"/etcdctl", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}

// unpackSnapshot makes dir the data of a new cluster whose only member is self.
func unpackSnapshot(file, dir string, self member, options ...string) error {
	return etcdctl(append([]string{
		"snapshot", "restore", file, "--data-dir=" + dir, "--name=" + self.Name, "--initial-cluster=" + self.String(),
		"--initial-advertise-peer-urls=" + self.PeerURLs[0], "--initial-cluster-token=" + randomHex(8),
	}, options...)...)
}

// withLoneEtcd runs etcd on dir for the length of work, on loopback and with no need of certificates.
func withLoneEtcd(dir string, work func(etcdClient), args ...string) {
	command := exec.Command(toolsDir+"/etcd", append([]string{
		"--data-dir=" + dir, "--listen-client-urls=" + loneClientURL, "--advertise-client-urls=" + loneClientURL,
		"--listen-peer-urls=" + lonePeerURL, "--heartbeat-interval=20", "--election-timeout=200",
		"--logger=zap", "--log-level=error", "--unsafe-no-fsync",
	}, args...)...)
	whileRunning(command, loneClientURL, work)
}

// whileRunning runs a datastore that answers at url for the length of work.
func whileRunning(command *exec.Cmd, url string, work func(etcdClient)) {
	// The parent-death signal is tied to the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command.Stderr = os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()

	etcd := etcdClient{newClient(url, nil)}
	for etcd.checkQuorum() != nil {
		select {
		case err := <-ended:
			fatalf("temporary datastore exited: %v", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
	work(etcd)
	etcd.transport.CloseIdleConnections()
	check(command.Process.Signal(syscall.SIGTERM))
	<-ended
}

// withCopyOf opens a member's data without a quorum and without changing it.
func withCopyOf(dir string, work func(etcdClient)) {
	infof("Starting temporary etcd to reconcile with datastore")
	scratch := dir + "-tmp"
	check(os.RemoveAll(scratch))
	defer os.RemoveAll(scratch)
	self := member{Name: "default", PeerURLs: []string{lonePeerURL}}
	check(unpackSnapshot(filepath.Join(dir, "member/snap/db"), scratch, self, "--skip-hash-check"))
	withLoneEtcd(scratch, work)
}
