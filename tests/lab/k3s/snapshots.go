package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type snapshotRequest struct {
	Operation string
	Names     []string
	Dir       string
	Retention int
	Compress  bool
	S3        *bucket
}

type snapshot struct {
	Name, Location string
	Size           int64
	Created        time.Time
}

// manageSnapshots answers with the snapshots that were saved, listed or deleted.
func (s *server) manageSnapshots(w http.ResponseWriter, r *http.Request) {
	var request snapshotRequest
	err := json.NewDecoder(r.Body).Decode(&request)
	switch {
	case !s.store.isEtcd:
		err = errors.New("etcd datastore disabled")
	case request.S3 != nil:
		err = request.S3.open()
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	snapshots, err := s.actOnSnapshots(request)
	if err != nil {
		refuseWithID(w, "etcd-snapshot", err)
		return
	}
	reply(w, snapshots)
}

func (s *server) actOnSnapshots(request snapshotRequest) ([]snapshot, error) {
	// k3s makes its default folder, and no other.
	check(os.MkdirAll(s.store.path("snapshots"), 0o700))
	dir := cmp.Or(request.Dir, s.config.text("etcd-snapshot-dir"), s.store.path("snapshots"))
	local, err := snapshotsIn(dir)
	if err != nil {
		return nil, fmt.Errorf("failed to get etcd-snapshot-dir: %w", err)
	}
	var remote []snapshot
	if request.S3 != nil {
		if remote, err = request.S3.snapshots(); err != nil {
			return nil, err
		}
	}
	all := slices.Concat(local, remote)
	switch request.Operation {
	case "list":
		return all, nil
	case "save":
		return s.takeSnapshot(request, dir)
	case "delete":
		return request.delete(slices.DeleteFunc(all, func(one snapshot) bool { return !slices.Contains(request.Names, one.Name) }))
	case "prune":
		return request.delete(slices.Concat(request.surplus(local), request.surplus(remote)))
	}
	return nil, errors.New("invalid snapshot operation")
}

func (s *server) takeSnapshot(request snapshotRequest, dir string) ([]snapshot, error) {
	path := filepath.Join(dir, fmt.Sprintf("%s-%s-%d", cmp.Or(request.Names...), s.node.Name, time.Now().Unix()))
	if err := s.store.saveSnapshot(path); err != nil {
		return nil, err
	}
	if request.Compress {
		path = replaceWithZip(path)
	}
	if request.S3 != nil {
		// As in k3s, a failed upload shows in the server's log alone.
		if err := s.uploadSnapshot(request.S3, path); err != nil {
			errorf("Error received during snapshot upload to S3: %v", err)
		}
	}
	return []snapshot{{Name: filepath.Base(path)}}, nil
}

func (s *server) uploadSnapshot(to *bucket, path string) error {
	var system struct{ Metadata struct{ UID string } }
	if err := s.api.get("/api/v1/namespaces/kube-system", &system); err != nil {
		return err
	}
	return to.upload(path, map[string]string{
		"k3s-cluster-id": system.Metadata.UID,
		"k3s-node-name":  s.node.Name,
		"k3s-token-hash": sha256Hex([]byte(s.password))[:12],
	})
}

// surplus gives those of one place that the retention does not keep.
func (request snapshotRequest) surplus(snapshots []snapshot) []snapshot {
	if request.Retention < 1 {
		return nil
	}
	named := slices.DeleteFunc(snapshots, func(one snapshot) bool { return !strings.HasPrefix(one.Name, cmp.Or(request.Names...)) })
	return named[:max(0, len(named)-request.Retention)]
}

func (d *datastore) saveSnapshot(path string) error {
	return etcdctl("snapshot", "save", path, "--endpoints="+d.url,
		"--cacert="+d.tlsDir+"/server-ca.crt", "--cert="+d.tlsDir+"/client.crt", "--key="+d.tlsDir+"/client.key")
}

// snapshotsIn lists the oldest first.
func snapshotsIn(dir string) (snapshots []snapshot, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			snapshots = append(snapshots, snapshot{entry.Name(), "file://" + filepath.Join(dir, entry.Name()), info.Size(), info.ModTime()})
		}
	}
	return oldestFirst(snapshots), err
}

func oldestFirst(snapshots []snapshot) []snapshot {
	slices.SortStableFunc(snapshots, func(a, b snapshot) int { return a.Created.Compare(b.Created) })
	return snapshots
}

func (request snapshotRequest) delete(snapshots []snapshot) (_ []snapshot, err error) {
	for _, one := range snapshots {
		if path, isLocal := strings.CutPrefix(one.Location, "file://"); isLocal {
			err = errors.Join(err, os.Remove(path))
		} else {
			err = errors.Join(err, request.S3.remove(one.Name))
		}
	}
	return snapshots, err
}
