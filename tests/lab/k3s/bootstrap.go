package main

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// bootstrapData is what all servers share: authorities, passwords and the key of the Secrets.
// The datastore holds a copy in k3s's format, encrypted with the server token.
type bootstrapData map[string]bootstrapFile

// bootstrapPaths leads from k3s's name for each file to its path under DATA/server.
var bootstrapPaths = map[string]string{
	"ServerCA": "tls/server-ca.crt", "ServerCAKey": "tls/server-ca.key",
	"ClientCA": "tls/client-ca.crt", "ClientCAKey": "tls/client-ca.key",
	"RequestHeaderCA": "tls/request-header-ca.crt", "RequestHeaderCAKey": "tls/request-header-ca.key",
	"ETCDServerCA": "tls/etcd/server-ca.crt", "ETCDServerCAKey": "tls/etcd/server-ca.key",
	"ServiceCert": "tls/service.crt", "ServiceKey": "tls/service.key",
	"PasswdFile":       passwordsFile,
	"EncryptionConfig": encryptionConfigFile, "EncryptionHash": encryptionStateFile,
}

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

func cipherOf(password, salt string) cipher.AEAD {
	key := must(pbkdf2.Key(sha1.New, password, []byte(salt), 4096, 32))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key))))
}

// readBootstrap gives nil for a datastore that has none yet.
func (e etcdClient) readBootstrap(password string) (data bootstrapData, err error) {
	stored, err := e.valuesIn(bootstrapFolder)
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	salt, encoded, _ := strings.Cut(string(stored[bootstrapKey(password)]), ":")
	sealed, _ := base64.StdEncoding.DecodeString(encoded)
	plain, err := cipherOf(password, salt).Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errOtherToken
	}
	return data, json.Unmarshal(plain, &data)
}

func (e etcdClient) writeBootstrap(password string, data bootstrapData) error {
	salt := randomHex(16)
	sealed := cipherOf(password, salt).Seal(nil, nil, must(json.Marshal(data)), nil)
	return e.put(bootstrapKey(password), []byte(salt+":"+base64.StdEncoding.EncodeToString(sealed)))
}

func (s *server) bootstrapOnDisk() bootstrapData {
	data := bootstrapData{}
	for name, path := range bootstrapPaths {
		if info, err := os.Stat(s.path(path)); err == nil {
			data[name] = bootstrapFile{info.ModTime(), must(os.ReadFile(s.path(path)))}
		}
	}
	return data
}

func (s *server) writeBootstrapToDisk(data bootstrapData) {
	for name, file := range data {
		check(os.Chtimes(writePrivate(s.path(bootstrapPaths[name]), file.Content), file.Timestamp, file.Timestamp))
	}
}

// reconcile lets the datastore's copy win, but stops rather than overwrite a newer file.
func (s *server) reconcile(data bootstrapData) {
	infof("Reconciling bootstrap data between datastore and disk")
	var newer []string
	for _, name := range slices.Sorted(maps.Keys(data)) {
		path := s.path(bootstrapPaths[name])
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
	withCopyOf(s.store.path("etcd"), s.reconcileWith)
}

func (s *server) reconcileWith(etcd etcdClient) {
	data, err := etcd.readBootstrap(s.password)
	if err != nil {
		fatalf("preparing server: failed to bootstrap cluster data: %v", err)
	}
	s.reconcile(data)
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
