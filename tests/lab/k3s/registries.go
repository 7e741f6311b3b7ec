package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"gopkg.in/yaml.v2"
)

// registries is the content of registries.yaml. As in k3s, unknown keys are ignored.
type registries struct {
	Mirrors map[string]struct {
		Endpoint []string
		Rewrite  map[string]string
	}
	Configs map[string]struct {
		Auth *struct {
			Username, Password, Auth string
			IdentityToken            string `yaml:"identity_token"`
		}
		TLS *struct {
			CAFile   string `yaml:"ca_file"`
			CertFile string `yaml:"cert_file"`
			KeyFile  string `yaml:"key_file"`
			Insecure bool   `yaml:"insecure_skip_verify"`
		}
	}
}

func loadRegistries(c config) (loaded registries) {
	path := c.text("private-registry")
	if !exists(path) {
		return loaded
	}
	infof("Using private registry config file at %s", path)
	if err := yaml.Unmarshal(must(os.ReadFile(path)), &loaded); err != nil {
		fatalf("failed to parse %s: %v", path, err)
	}
	for _, mirror := range loaded.Mirrors {
		if len(mirror.Rewrite) > 0 {
			// Only k3s's fork of containerd can do this.
			notStoodIn("rewrite in registries.yaml")
		}
	}
	return loaded
}

// containerdSettings gives the tables to add to containerd's config.toml.
func (r registries) containerdSettings() string {
	var text strings.Builder
	// JSON's strings, lists and booleans are TOML's too.
	table := func(name string, values object) {
		fmt.Fprintf(&text, "\n[plugins.\"io.containerd.grpc.v1.cri\".registry.%s]\n", name)
		for key, value := range values {
			fmt.Fprintf(&text, "%s = %s\n", key, must(json.Marshal(value)))
		}
	}
	for name, mirror := range r.Mirrors {
		if len(mirror.Endpoint) > 0 {
			table(fmt.Sprintf("mirrors.%q", name), object{"endpoint": mirror.Endpoint})
		}
	}
	for host, settings := range r.Configs {
		if auth := settings.Auth; auth != nil {
			table(fmt.Sprintf("configs.%q.auth", host), object{
				"username": auth.Username, "password": auth.Password, "auth": auth.Auth, "identitytoken": auth.IdentityToken,
			})
		}
		if tls := settings.TLS; tls != nil {
			table(fmt.Sprintf("configs.%q.tls", host), object{
				"ca_file": tls.CAFile, "cert_file": tls.CertFile, "key_file": tls.KeyFile, "insecure_skip_verify": tls.Insecure,
			})
		}
	}
	return text.String()
}
