package main

import (
	"cmp"
	"net"
	"os"
	"strings"
)

// identity is who a node says it is.
type identity struct {
	Name        string
	Password    string
	IPs         []string
	ExternalIPs []string
}

func identify(c config) identity {
	node := identity{
		Name:        strings.ToLower(cmp.Or(c.text("node-name"), must(os.Hostname()))),
		Password:    remembered("/etc/rancher/node/password", randomHex(32)),
		IPs:         c.list("node-ip"),
		ExternalIPs: c.list("node-external-ip"),
	}
	if c.enabled("with-node-id") {
		node.Name += "-" + remembered("/etc/rancher/node/id", randomHex(8))
	}
	for _, name := range []string{"node-ip", "node-external-ip"} {
		for _, address := range c.list(name) {
			if net.ParseIP(address) == nil {
				fatalf("invalid %s: invalid ip format '%s'", name, address)
			}
		}
	}
	if name := c.text("flannel-iface"); name != "" {
		link, err := net.InterfaceByName(name)
		if err != nil {
			fatalf("unable to find interface %s: %v", name, err)
		}
		if addresses := must(link.Addrs()); len(node.IPs) == 0 && len(addresses) > 0 {
			node.IPs = []string{addresses[0].(*net.IPNet).IP.String()}
		}
	}
	if len(node.IPs) == 0 {
		node.IPs = []string{defaultRouteAddress()}
	}
	return node
}

// Connecting a UDP socket picks a source address and sends nothing.
func defaultRouteAddress() string {
	probe, err := net.Dial("udp", "192.0.2.1:9")
	if err != nil {
		fatalf(`no default routes found in "/proc/net/route" or "/proc/net/ipv6_route"`)
	}
	defer probe.Close()
	return probe.LocalAddr().(*net.UDPAddr).IP.String()
}

func (node identity) addresses() []string {
	return append(append([]string{node.Name}, node.IPs...), node.ExternalIPs...)
}
