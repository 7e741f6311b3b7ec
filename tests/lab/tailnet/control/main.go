// Command control serves a tailnet as a Headscale would: logins, network maps, a relay and a REST API.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"tailscale.com/derp/derpserver"
	"tailscale.com/net/stunserver"
	"tailscale.com/tailcfg"
	"tailscale.com/tstest/integration/testcontrol"
	"tailscale.com/types/dnstype"
	"tailscale.com/types/key"
)

const (
	baseDomain  = "tailnet.lab"
	relayRegion = 999
)

var (
	hostname    = flag.String("hostname", "", "the server's name, which its certificate has")
	address     = flag.String("address", "", "the IPv4 address to listen on")
	resolver    = flag.String("resolver", "", "the name server for devices that accept DNS settings")
	certFile    = flag.String("cert", "", "the TLS certificate")
	keyFile     = flag.String("key", "", "its key")
	adminSocket = flag.String("admin-socket", "", "where the API is served without a key")
)

func main() {
	flag.Parse()
	network := newTailnet(&testcontrol.Server{
		ExplicitBaseURL:         "https://" + *hostname,
		DERPMap:                 relayMap(),
		DefaultNodeCapabilities: &tailcfg.NodeCapMap{},
		CollectServices:         "false",
		// As Headscale's example configuration, this takes over the host's name resolution.
		DNSConfig: &tailcfg.DNSConfig{
			Proxied:   true,
			Domains:   []string{baseDomain},
			Resolvers: []*dnstype.Resolver{{Addr: *resolver}},
		},
	})

	public := http.NewServeMux()
	public.HandleFunc("/key", network.serveServerKey)
	public.HandleFunc("/ts2021", network.serveNoise)
	public.Handle("/derp", derpserver.Handler(derpserver.New(key.NewNode(), log.Printf)))
	public.HandleFunc("/derp/probe", derpserver.ProbeHandler)
	public.HandleFunc("/derp/latency-check", derpserver.ProbeHandler)
	public.Handle("/api/", network.requireAPIKey(network.api()))

	stun := stunserver.New(context.Background())
	if err := stun.Listen(*address + ":3478"); err != nil {
		log.Fatal(err)
	}
	https, admin := listen("tcp", *address+":443"), listen("unix", *adminSocket)
	fmt.Println("listening")

	failure := make(chan error)
	go func() { failure <- stun.Serve() }()
	go func() { failure <- http.ServeTLS(https, public, *certFile, *keyFile) }()
	go func() { failure <- http.Serve(admin, network.adminAPI()) }()
	log.Fatal(<-failure)
}

func listen(network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	if err != nil {
		log.Fatal(err)
	}
	return listener
}

// relayMap names this server alone. Without one, devices would use Tailscale's own relays.
func relayMap() *tailcfg.DERPMap {
	relay := &tailcfg.DERPNode{Name: "lab", RegionID: relayRegion, HostName: *hostname, IPv4: *address, IPv6: "none"}
	return &tailcfg.DERPMap{
		OmitDefaultRegions: true,
		Regions: map[int]*tailcfg.DERPRegion{
			relayRegion: {RegionID: relayRegion, RegionCode: "lab", RegionName: "Lab", Nodes: []*tailcfg.DERPNode{relay}},
		},
	}
}
