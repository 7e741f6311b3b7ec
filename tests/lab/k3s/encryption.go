package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
)

const (
	encryptionConfigFile = "cred/encryption-config.json"
	encryptionStateFile  = "cred/encryption-state.json"
)

// ensureEncryptionKey makes a key where the bootstrap data brought none. As in k3s, one that is made
// after the cluster's first start stays on this disk alone, until a token's rotation saves it.
func (s *server) ensureEncryptionKey() {
	if !s.config.enabled("secrets-encryption") {
		return
	}
	provider := cmp.Or(s.config.text("secrets-encryption-provider"), "aescbc")
	if provider != "aescbc" && provider != "secretbox" {
		fatalf("unsupported secrets-encryption-provider %s", provider)
	}
	if readText(s.path(encryptionConfigFile)) == "" {
		key := make([]byte, 32)
		must(rand.Read(key))
		writePrivate(s.path(encryptionConfigFile), must(json.Marshal(object{
			"kind":       "EncryptionConfiguration",
			"apiVersion": "apiserver.config.k8s.io/v1",
			"resources": []object{{
				"resources": []string{"secrets"},
				"providers": []object{
					{provider: object{"keys": []object{{"name": provider + "key", "secret": key}}}},
					{"identity": object{}},
				},
			}},
		})))
	}
	if !exists(s.path(encryptionStateFile)) {
		hash := sha256Hex(must(os.ReadFile(s.path(encryptionConfigFile))))
		writePrivate(s.path(encryptionStateFile), []byte("start-"+hash))
	}
}

// encryptionArgs goes by the flag alone: without it, the API server cannot read encrypted Secrets.
func (s *server) encryptionArgs() []string {
	if !s.config.enabled("secrets-encryption") {
		return nil
	}
	return []string{
		"--encryption-provider-config=" + s.path(encryptionConfigFile),
		"--encryption-provider-config-automatic-reload=true",
	}
}
