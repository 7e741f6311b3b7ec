package main

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
)

// podRouteProtocol marks the routes that replace flannel. k3s-killall.sh removes them by it.
const podRouteProtocol = "75"

func (a *agent) backend() string { return a.settings.Critical["flannel-backend"] }

func (a *agent) cniDir() string {
	if a.backend() == "none" {
		return "/etc/cni/net.d"
	}
	return a.path("etc/cni/net.d")
}

// startPodNetwork puts pods on a bridge and routes each other node's range to that node.
func (a *agent) startPodNetwork() {
	if a.backend() == "none" {
		return
	}
	if a.backend() == "wireguard-native" && exec.Command("modprobe", "wireguard").Run() != nil {
		fatalf("flannel exited: failed to register flannel network: could not create wireguard interface: operation not supported")
	}
	check(os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))

	api := a.apiAs(a.credentials.Controller)
	var self node
	await("Flannel is waiting for a PodCIDR for node "+a.node.Name, func() error {
		if err := api.get(nodesPath+"/"+a.node.Name, &self); err != nil || self.Spec.PodCIDR != "" {
			return err
		}
		return errors.New("none is assigned yet")
	})
	if isIPv6(self.Spec.PodCIDR) {
		check(os.WriteFile("/proc/sys/net/ipv6/conf/all/forwarding", []byte("1"), 0))
	}
	a.writeCNIConfig(self.Spec.PodCIDR)
	await("Waiting to annotate node "+a.node.Name, func() error {
		return self.annotate(a.apiAs(a.credentials.Kubelet), a.flannelAnnotations())
	})

	var routes map[string]string
	go followNodes(api, func(nodes []node) error {
		if wanted := a.routesTo(nodes); !maps.Equal(wanted, routes) {
			replaceRoutes(routes, wanted)
			routes = wanted
		}
		return nil
	})
	infof("Running flannel backend.")
}

func (a *agent) writeCNIConfig(podCIDR string) {
	writeJSON(a.cniDir()+"/10-flannel.conflist", object{
		"name":       "cbr0",
		"cniVersion": "1.0.0",
		"plugins": []object{
			{
				"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "forceAddress": true, "hairpinMode": true,
				"ipam": object{"type": "host-local", "subnet": podCIDR},
			},
			{"type": "portmap", "capabilities": object{"portMappings": true}},
		},
	})
}

// flannelAnnotations show which address and backend flannel would use.
func (a *agent) flannelAnnotations() object {
	address, backend := a.node.IPs[0], a.backend()
	if a.settings.enabled("flannel-external-ip") {
		if len(a.node.ExternalIPs) == 0 {
			warnf("Server has flannel-external-ip flag set but this node does not set node-external-ip. " +
				"Flannel will use internal address when connecting to this node.")
		}
		address = cmp.Or(cmp.Or(a.node.ExternalIPs...), address)
	}
	if backend == "wireguard-native" {
		backend = "wireguard"
	}
	return object{"flannel.alpha.coreos.com/public-ip": address, "flannel.alpha.coreos.com/backend-type": backend}
}

func (a *agent) routesTo(nodes []node) map[string]string {
	routes := map[string]string{}
	for _, n := range nodes {
		index := slices.IndexFunc(n.Status.Addresses, func(address nodeAddress) bool {
			return address.Type == "InternalIP" && isIPv6(address.Address) == isIPv6(n.Spec.PodCIDR)
		})
		if n.Metadata.Name != a.node.Name && n.Spec.PodCIDR != "" && index >= 0 {
			routes[n.Spec.PodCIDR] = n.Status.Addresses[index].Address
		}
	}
	return routes
}

func replaceRoutes(old, wanted map[string]string) {
	route := func(args ...string) {
		args = slices.Concat([]string{"route"}, args, []string{"proto", podRouteProtocol})
		if output, err := exec.Command("ip", args...).CombinedOutput(); err != nil {
			warnf("ip %v: %s", args, output)
		}
	}
	for cidr := range old {
		if wanted[cidr] == "" {
			route("delete", cidr)
		}
	}
	for cidr, gateway := range wanted {
		if old[cidr] != gateway {
			route("replace", cidr, "via", gateway)
		}
	}
}
