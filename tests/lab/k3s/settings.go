package main

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// clusterSettings is what a server tells the nodes that join it.
type clusterSettings struct {
	// Critical holds, by flag, the values that all servers must share.
	Critical         map[string]string
	DisableKubeProxy bool
}

func settingsOf(c config) clusterSettings {
	for _, name := range []string{"cluster-cidr", "service-cidr"} {
		for _, cidr := range c.list(name) {
			if _, err := netip.ParsePrefix(cidr); err != nil {
				fatalf("invalid %s %s: invalid CIDR address: %s", name, cidr, cidr)
			}
		}
	}
	if backend := c.text("flannel-backend"); !slices.Contains([]string{"none", "vxlan", "host-gw", "wireguard-native"}, backend) {
		fatalf("Cannot configure unknown flannel backend '%s'", backend)
	}

	critical := map[string]string{
		"cluster-cidr":      strings.Join(c.list("cluster-cidr"), ","),
		"service-cidr":      strings.Join(c.list("service-cidr"), ","),
		"cluster-dns":       cmp.Or(c.first("cluster-dns"), serviceAddress(c, 10)),
		"disable-servicelb": strconv.FormatBool(slices.Contains(c.list("disable"), "servicelb")),

		"secrets-encryption-provider": cmp.Or(c.text("secrets-encryption-provider"), "aescbc"),
	}
	for _, name := range []string{"cluster-domain", "egress-selector-mode", "flannel-backend"} {
		critical[name] = c.text(name)
	}
	for _, name := range strings.Fields(`disable-cloud-controller disable-helm-controller disable-network-policy
		flannel-external-ip flannel-ipv6-masq secrets-encryption embedded-registry supervisor-metrics`) {
		critical[name] = strconv.FormatBool(c.enabled(name))
	}
	return clusterSettings{critical, c.enabled("disable-kube-proxy")}
}

func (settings clusterSettings) enabled(name string) bool { return settings.Critical[name] == "true" }

func (settings clusterSettings) mustMatch(cluster clusterSettings) (err error) {
	for _, name := range slices.Sorted(maps.Keys(settings.Critical)) {
		if settings.Critical[name] != cluster.Critical[name] {
			warnf("critical configuration mismatched: %s", name)
			err = errors.New("critical configuration value mismatch between servers")
		}
	}
	return err
}

func serviceAddress(c config, index int) string {
	address := netip.MustParsePrefix(c.first("service-cidr")).Masked().Addr()
	for range index {
		address = address.Next()
	}
	return address.String()
}
