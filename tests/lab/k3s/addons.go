package main

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed manifests
var packagedManifests embed.FS

const manifestScanPeriod = 15 * time.Second

// deployAddons applies all of server/manifests at every start, and then each file that changes.
func (s *server) deployAddons() {
	s.registerOwnKinds()
	s.stageManifests()
	go s.publishNodeHosts()
	go s.installTraefikKinds()

	applied := map[string]time.Time{}
	for ; ; time.Sleep(manifestScanPeriod) {
		if err := s.deployChanged(applied); err != nil {
			errorf("Failed to process config: %v", err)
		}
	}
}

// isDisabled takes a path within server/manifests. `disable` names a file there, or a folder.
func (s *server) isDisabled(path string) bool {
	for path = strings.TrimSuffix(path, filepath.Ext(path)); path != "."; path = filepath.Dir(path) {
		if slices.Contains(s.config.list("disable"), path) {
			return true
		}
	}
	return false
}

// stageManifests overwrites what a user has changed in the packaged files.
func (s *server) stageManifests() {
	fill := strings.NewReplacer(
		"%{CLUSTER_DNS}%", s.settings.Critical["cluster-dns"],
		"%{CLUSTER_DOMAIN}%", s.config.text("cluster-domain"),
		"%{DEFAULT_LOCAL_STORAGE_PATH}%", cmp.Or(s.config.text("default-local-storage-path"), s.config.dataPath("storage")),
		"%{PREFERRED_ADDRESS_TYPES}%", s.preferredAddressTypes(),
		"%{BUNDLED}%", bundledDir,
	)
	for _, entry := range must(packagedManifests.ReadDir("manifests")) {
		if !s.isDisabled(entry.Name()) {
			template := must(packagedManifests.ReadFile("manifests/" + entry.Name()))
			writePrivate(s.path("manifests/"+entry.Name()), []byte(fill.Replace(string(template))))
		}
	}
}

// deployChanged keeps in applied when each file that it has applied was written.
func (s *server) deployChanged(applied map[string]time.Time) (failure error) {
	folder := s.path("manifests")
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
		if err != nil || entry.IsDir() || !isManifest {
			return err
		}
		file := filepath.Join(folder, name)
		info, err := os.Stat(file)
		switch {
		case err != nil:
		case s.isDisabled(name):
			err = s.removeAddon(file)
		case exists(file+".skip") || applied[file].Equal(info.ModTime()):
		default:
			if err = s.applyAddon(file); err == nil {
				applied[file] = info.ModTime()
			}
		}
		failure = errors.Join(failure, err)
		return nil
	})
	return errors.Join(failure, err)
}

func (s *server) applyAddon(file string) error {
	addon, err := readAddon(file)
	if err != nil {
		return err
	}
	err = s.apply(addon.record())
	for _, manifest := range addon.objects {
		err = errors.Join(err, s.apply(addon.marked(manifest)))
	}
	return err
}

// removeAddon deletes the file too. It spares a user's own object of the same name.
func (s *server) removeAddon(file string) error {
	addon, err := readAddon(file)
	if err != nil {
		return err
	}
	for _, manifest := range addon.objects {
		if err := s.removeIfOwned(manifest, addon.name); err != nil {
			return err
		}
	}
	if err := s.api.delete("/apis/k3s.cattle.io/v1/namespaces/kube-system/addons/" + addon.name); err != nil {
		return err
	}
	return os.Remove(file)
}

func (s *server) removeIfOwned(manifest object, owner string) error {
	collection, err := s.collectionOf(manifest)
	if err != nil {
		return err
	}
	var live struct{ Metadata metadata }
	path := collection + "/" + nameOf(manifest)
	if err := s.api.get(path, &live); err != nil || live.Metadata.Annotations[ownerNameAnnotation] != owner {
		return ignoring(http.StatusNotFound, err)
	}
	return s.api.delete(path)
}
