package main

import (
	"fmt"
	"strings"
)

const corednsConfig = "/api/v1/namespaces/kube-system/configmaps/coredns"

// publishNodeHosts lets pods resolve nodes' names. CoreDNS cannot start before its first success.
func (s *server) publishNodeHosts() {
	if s.isDisabled("coredns") {
		return
	}
	var published string
	followNodes(s.api, func(nodes []node) error {
		var hosts strings.Builder
		for _, n := range nodes {
			for _, address := range n.Status.Addresses {
				if address.Type == "InternalIP" {
					fmt.Fprintf(&hosts, "%s %s\n", address.Address, n.Metadata.Name)
				}
			}
		}
		if hosts.String() == published {
			return nil
		}
		err := s.api.patch(corednsConfig, object{"data": object{"NodeHosts": hosts.String()}})
		if err == nil {
			published = hosts.String()
		}
		return err
	})
}
