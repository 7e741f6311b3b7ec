// Command flannel runs flannel's library with the settings that k3s gives it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/flannel-io/flannel/pkg/backend"
	"github.com/flannel-io/flannel/pkg/ip"
	"github.com/flannel-io/flannel/pkg/subnet"
	"github.com/flannel-io/flannel/pkg/subnet/kube"
	"github.com/flannel-io/flannel/pkg/trafficmngr/iptables"

	_ "github.com/flannel-io/flannel/pkg/backend/extension"
	_ "github.com/flannel-io/flannel/pkg/backend/hostgw"
	_ "github.com/flannel-io/flannel/pkg/backend/vxlan"
	_ "k3span.lab/bundled/flannel/wireguard"
)

const (
	subnetFile       = "/run/flannel/subnet.env"
	annotationPrefix = "flannel.alpha.coreos.com"

	masqueradeResyncSeconds = 60
	forwardResyncSeconds    = 50
)

var (
	kubeconfig    = flag.String("kubeconfig", "", "a login that may list Nodes and patch their status")
	netConf       = flag.String("net-conf", "", "flannel's own configuration")
	interfaceName = flag.String("iface", "", "default: the default route's")
	masqueradeV6  = flag.Bool("ipv6-masq", false, "whether IPv6 is masqueraded too")
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		fmt.Fprintf(os.Stderr, "flannel exited: %v\n", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	subnets, err := kube.NewSubnetManager(ctx, "", *kubeconfig, annotationPrefix, *netConf, false)
	if err != nil {
		return fmt.Errorf("failed to create the SubnetManager: %w", err)
	}
	config, err := subnets.GetNetworkConfig(ctx)
	if err != nil {
		return fmt.Errorf("failed to get the network config: %w", err)
	}
	uplink, err := findUplink(*interfaceName, config)
	if err != nil {
		return fmt.Errorf("failed to find the interface: %w", err)
	}
	carrier, err := backend.NewManager(ctx, subnets, uplink).GetBackend(config.BackendType)
	if err != nil {
		return fmt.Errorf("failed to create the flannel backend: %w", err)
	}
	if lacksModule(config.BackendType) {
		return fmt.Errorf("failed to register flannel network: %w", syscall.EOPNOTSUPP)
	}
	network, err := carrier.RegisterNetwork(ctx, &sync.WaitGroup{}, config)
	if err != nil {
		return fmt.Errorf("failed to register flannel network: %w", err)
	}
	if err := keepRules(ctx, config, network); err != nil {
		return fmt.Errorf("failed to setup masq rules: %w", err)
	}
	lease := network.Lease()
	if err := subnet.WriteSubnetFile(subnetFile, config, true, lease.Subnet, lease.IPv6Subnet, network.MTU()); err != nil {
		return fmt.Errorf("failed to write flannel subnet file: %w", err)
	}
	fmt.Fprintln(os.Stderr, "Running flannel backend.")
	network.Run(ctx)
	return nil
}

// lacksModule asks the host's list of modules, since all hosts share the machine's kernel.
func lacksModule(backendType string) bool {
	needsModule := backendType == "vxlan" || backendType == "wireguard"
	return needsModule && exec.Command("modprobe", backendType).Run() != nil
}

func keepRules(ctx context.Context, config *subnet.Config, network backend.Network) error {
	rules := &iptables.IPTablesManager{}
	if err := rules.Init(ctx); err != nil {
		return err
	}
	var masqueradedV6 ip.IP6Net
	if *masqueradeV6 {
		masqueradedV6 = config.IPv6Network
	}
	// The ranges also stand for the previous ones, so rules for a range that has changed stay.
	lease := network.Lease()
	err := rules.SetupAndEnsureMasqRules(ctx,
		config.Network, lease.Subnet, config.Network,
		masqueradedV6, lease.IPv6Subnet, masqueradedV6,
		lease, masqueradeResyncSeconds, false)
	rules.SetupAndEnsureForwardRules(ctx, config.Network, config.IPv6Network, forwardResyncSeconds)
	return err
}
