package main

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	systemSecrets      = "/api/v1/namespaces/kube-system/secrets"
	nodePasswordSuffix = ".node-password.k3s"
	nodePasswordType   = "k3s.cattle.io/node-password"
)

// checkNodePassword gives a name to the first node that claims it, and to no other.
func (s *server) checkNodePassword(node identity) (matches bool, err error) {
	hash := sha256Hex([]byte(node.Password))
	err = s.api.post(systemSecrets, object{
		"metadata":   object{"name": node.Name + nodePasswordSuffix},
		"type":       nodePasswordType,
		"immutable":  true,
		"stringData": object{"hash": hash},
	}, nil)
	if !hasStatus(err, http.StatusConflict) {
		return err == nil, err
	}
	var secret struct{ Data struct{ Hash []byte } }
	err = s.api.get(systemSecrets+"/"+node.Name+nodePasswordSuffix, &secret)
	return string(secret.Data.Hash) == hash, err
}

// collectNodePasswords frees the names that were claimed ten minutes ago and have no Node.
func (s *server) collectNodePasswords(nodes []node) error {
	var secrets struct{ Items []struct{ Metadata metadata } }
	if err := s.api.get(systemSecrets+"?fieldSelector=type="+nodePasswordType, &secrets); err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		name := strings.TrimSuffix(secret.Metadata.Name, nodePasswordSuffix)
		hasNode := slices.ContainsFunc(nodes, func(n node) bool { return n.Metadata.Name == name })
		if !hasNode && time.Since(secret.Metadata.CreationTimestamp) > 10*time.Minute {
			if err := s.api.delete(systemSecrets + "/" + secret.Metadata.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
