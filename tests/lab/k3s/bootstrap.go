package main

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// bootstrapData is what all servers share, by path under DATA/server: authorities and passwords.
// The datastore holds a copy, encrypted with the server token.
type bootstrapData map[string]bootstrapFile

type bootstrapFile struct {
	Timestamp time.Time
	Content   []byte
}

const (
	bootstrapFolder = "/bootstrap"
	clockSkew       = 3 * time.Second
)

var errOtherToken = errors.New("bootstrap data already found and encrypted with different token")

func bootstrapKey(password string) string {
	return bootstrapFolder + "/" + sha256Hex([]byte(password))[:12]
}

func cipherOf(password string) cipher.AEAD {
	key := sha256.Sum256([]byte("bootstrap data " + password))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key[:]))))
}

// readBootstrap gives nil for a datastore that has none yet.
func (e etcdClient) readBootstrap(password string) (data bootstrapData, err error) {
	stored, err := e.valuesIn(bootstrapFolder)
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	plain, err := cipherOf(password).Open(nil, nil, stored[bootstrapKey(password)], nil)
	if err != nil {
		return nil, errOtherToken
	}
	return data, json.Unmarshal(plain, &data)
}

func (e etcdClient) writeBootstrap(password string, data bootstrapData) error {
	return e.put(bootstrapKey(password), cipherOf(password).Seal(nil, nil, must(json.Marshal(data)), nil))
}

func (s *server) bootstrapOnDisk() bootstrapData {
	names := []string{passwordsFile}
	for _, authority := range authorityNames {
		names = append(names, "tls/"+authority+".crt", "tls/"+authority+".key")
	}
	data := bootstrapData{}
	for _, name := range names {
		data[name] = bootstrapFile{must(os.Stat(s.path(name))).ModTime(), must(os.ReadFile(s.path(name)))}
	}
	return data
}

func (s *server) writeBootstrapToDisk(data bootstrapData) {
	for name, file := range data {
		check(os.Chtimes(writePrivate(s.path(name), file.Content), file.Timestamp, file.Timestamp))
	}
}

// reconcile lets the datastore's copy win, but stops rather than overwrite a newer file.
func (s *server) reconcile(data bootstrapData) {
	infof("Reconciling bootstrap data between datastore and disk")
	var newer []string
	for _, name := range slices.Sorted(maps.Keys(data)) {
		path := s.path(name)
		content, err := os.ReadFile(path)
		if err == nil && !bytes.Equal(content, data[name].Content) && must(os.Stat(path)).ModTime().Sub(data[name].Timestamp) >= clockSkew {
			newer = append(newer, path)
		}
	}
	if len(newer) > 0 {
		fatalf("%s newer than datastore and could cause a cluster outage. "+
			"Remove the file(s) from disk and restart to be recreated from datastore.", strings.Join(newer, ", "))
	}
	s.writeBootstrapToDisk(data)
}

// reconcileOnRestart asks the configured server, and failing that this server's own database.
func (s *server) reconcileOnRestart() {
	if url := s.config.text("server"); url != "" {
		data, err := s.fetchBootstrap(url)
		if err == nil {
			s.reconcile(data)
			return
		}
		warnf("Unable to reconcile with remote datastore: %v", err)
	}
	withCopyOf(s.store.dir(), func(etcd etcdClient) {
		data, err := etcd.readBootstrap(s.password)
		if err != nil {
			fatalf("preparing server: failed to bootstrap cluster data: %v", err)
		}
		s.reconcile(data)
	})
}

func (s *server) fetchBootstrap(url string) (data bootstrapData, err error) {
	serverToken := s.password
	if serverCA, err := os.ReadFile(s.tlsPath("server-ca.crt")); err == nil {
		// Another cluster may have been founded at that address with the same token.
		serverToken = secureToken(serverCA, "server", s.password)
	}
	peer, err := connect(url, "server", serverToken)
	if err == nil {
		err = peer.get("/v1-k3s/server-bootstrap", &data)
	}
	return data, err
}

// saveBootstrap fills a new datastore. Only a token's rotation replaces what is there.
func (s *server) saveBootstrap() {
	await("Waiting to save bootstrap data", func() error {
		stored, err := s.store.etcd.readBootstrap(s.password)
		if errors.Is(err, errOtherToken) {
			fatalf("preparing server: failed to bootstrap cluster data: %v", err)
		}
		if err != nil || stored != nil {
			return err
		}
		return s.store.etcd.writeBootstrap(s.password, s.bootstrapOnDisk())
	})
}
