package main

import (
	"slices"
	"strings"
)

// isIPv6 takes an address or a range.
func isIPv6(address string) bool { return strings.Contains(address, ":") }

// defaultRangesFor gives a server whose first address is IPv6 the ranges of that family.
func (c config) defaultRangesFor(node identity) {
	for name, cidr := range map[string]string{"cluster-cidr": "fd00:42::/56", "service-cidr": "fd00:43::/112"} {
		if c[name] == nil && isIPv6(node.IPs[0]) {
			c[name] = []string{cidr}
		}
	}
}

// requireFamilies stops a node that lacks an address in one of the pods' IP families.
func (a *agent) requireFamilies() {
	ranges := a.podRanges()
	for _, cidr := range ranges {
		if !slices.ContainsFunc(a.node.IPs, func(address string) bool { return isIPv6(address) == isIPv6(cidr) }) {
			fatalf("cluster-cidr: %v and node-ip: %v, must share the same IP version (IPv4, IPv6 or dual-stack)", ranges, a.node.IPs)
		}
	}
}
