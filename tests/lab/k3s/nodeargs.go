package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

var maskedFlags = strings.Fields(`token agent-token datastore-endpoint vpn-auth
	etcd-s3-access-key etcd-s3-secret-key`)

// publishArgs puts a server's settings on its Node, so that every snapshot holds them.
func (s *server) publishArgs() {
	args := []string{"server"}
	for _, name := range slices.Sorted(maps.Keys(s.config)) {
		for _, value := range s.config[name] {
			if slices.Contains(maskedFlags, name) {
				value = "********"
			}
			args = append(args, "--"+name, value)
		}
	}
	self := node{Metadata: metadata{Name: s.node.Name}}
	await("Waiting to annotate node "+s.node.Name, func() error {
		return self.annotate(s.api, object{"k3s.io/node-args": string(must(json.Marshal(args)))})
	})
}
