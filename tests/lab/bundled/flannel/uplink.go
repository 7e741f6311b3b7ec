package main

import (
	"fmt"
	"net"

	"github.com/flannel-io/flannel/pkg/backend"
	"github.com/flannel-io/flannel/pkg/ip"
	"github.com/flannel-io/flannel/pkg/subnet"
)

// findUplink takes an interface's first address of each family. As in k3s, node-ip has no say.
func findUplink(name string, config *subnet.Config) (*backend.ExternalInterface, error) {
	link, err := findInterface(name, config)
	if err != nil {
		return nil, err
	}
	uplink := &backend.ExternalInterface{Iface: link}
	if config.EnableIPv4 {
		addresses, err := ip.GetInterfaceIP4Addrs(link)
		if err != nil {
			return nil, fmt.Errorf("failed to find IPv4 address for interface %s: %w", link.Name, err)
		}
		uplink.IfaceAddr, uplink.ExtAddr = addresses[0], addresses[0]
	}
	if config.EnableIPv6 {
		addresses, err := ip.GetInterfaceIP6Addrs(link)
		if err != nil {
			return nil, fmt.Errorf("failed to find IPv6 address for interface %s: %w", link.Name, err)
		}
		uplink.IfaceV6Addr, uplink.ExtV6Addr = addresses[0], addresses[0]
	}
	return uplink, nil
}

func findInterface(name string, config *subnet.Config) (*net.Interface, error) {
	switch {
	case name != "":
		return net.InterfaceByName(name)
	case config.EnableIPv4:
		return ip.GetDefaultGatewayInterface()
	default:
		return ip.GetDefaultV6GatewayInterface()
	}
}
