package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"
)

const adminKubeconfig = "/etc/rancher/k3s/k3s.yaml"

const kubeconfigTemplate = `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: %s
    server: %s
  name: default
contexts:
- context:
    cluster: default
    user: default
  name: default
current-context: default
kind: Config
users:
- name: default
  user:
    client-certificate-data: %s
    client-key-data: %s
`

func kubeconfig(url string, serverCA []byte, identity keyPair) []byte {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, kubeconfigTemplate, encode(serverCA), url, encode(identity.Cert), encode(identity.Key))
}

func (s *server) writeAdminKubeconfig() {
	loopback := "127.0.0.1"
	if isIPv6(s.config.first("service-cidr")) {
		loopback = "::1"
	}
	address := net.JoinHostPort(cmp.Or(s.config.text("bind-address"), loopback), s.port())
	path := writePrivate(s.config.text("write-kubeconfig"), kubeconfig("https://"+address, s.serverCA().Cert, s.admin()))
	if path != adminKubeconfig {
		replaceWithLink(adminKubeconfig, path)
	}
	if mode, err := strconv.ParseUint(s.config.text("write-kubeconfig-mode"), 8, 32); err != nil {
		errorf("Failed to set %s to mode %s: %v", path, s.config.text("write-kubeconfig-mode"), err)
	} else {
		check(os.Chmod(path, os.FileMode(mode)))
	}
	if name := s.config.text("write-kubeconfig-group"); name != "" {
		if group, err := user.LookupGroup(name); err == nil {
			name = group.Gid
		}
		if id, err := strconv.Atoi(name); err != nil || os.Chown(path, -1, id) != nil {
			errorf("Failed to set %s to group %s", path, name)
		}
	}
	infof("Wrote kubeconfig %s", path)
}
