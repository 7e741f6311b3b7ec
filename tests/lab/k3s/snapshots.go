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

// The lab has no S3, so it acts as k3s does when the bucket cannot be reached.
var errNoS3 = errors.New("failed to initialize S3 client: the lab has no S3 endpoint")

type snapshotRequest struct {
	Operation    string
	Names        []string
	Dir          string
	Retention    int
	Compress, S3 bool
}

type snapshot struct {
	Name, Path string
	Size       int64
	Created    time.Time
}

// manageSnapshots answers with the snapshots that were saved, listed or deleted.
func (s *server) manageSnapshots(w http.ResponseWriter, r *http.Request) {
	var request snapshotRequest
	err := json.NewDecoder(r.Body).Decode(&request)
	switch {
	case !s.store.isEtcd:
		err = errors.New("etcd datastore disabled")
	case request.S3:
		err = errNoS3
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
	all, err := snapshotsIn(dir)
	if err != nil {
		return nil, fmt.Errorf("failed to get etcd-snapshot-dir: %w", err)
	}
	switch name := cmp.Or(request.Names...); request.Operation {
	case "list":
		return all, nil
	case "save":
		path := filepath.Join(dir, fmt.Sprintf("%s-%s-%d", name, s.node.Name, time.Now().Unix()))
		if err := s.store.saveSnapshot(path); err != nil {
			return nil, err
		}
		if request.Compress {
			path = replaceWithZip(path)
		}
		return []snapshot{{Name: filepath.Base(path)}}, nil
	case "delete":
		return deleteSnapshots(slices.DeleteFunc(all, func(one snapshot) bool { return !slices.Contains(request.Names, one.Name) }))
	case "prune":
		named := slices.DeleteFunc(all, func(one snapshot) bool { return !strings.HasPrefix(one.Name, name) })
		if request.Retention < 1 {
			return nil, nil
		}
		return deleteSnapshots(named[:max(0, len(named)-request.Retention)])
	}
	return nil, errors.New("invalid snapshot operation")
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
			snapshots = append(snapshots, snapshot{entry.Name(), filepath.Join(dir, entry.Name()), info.Size(), info.ModTime()})
		}
	}
	slices.SortStableFunc(snapshots, func(a, b snapshot) int { return a.Created.Compare(b.Created) })
	return snapshots, err
}

func deleteSnapshots(snapshots []snapshot) (_ []snapshot, err error) {
	for _, one := range snapshots {
		err = errors.Join(err, os.Remove(one.Path))
	}
	return snapshots, err
}
