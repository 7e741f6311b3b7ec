package main

import (
	"encoding/json"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"
)

const balancerFile = "etc/k3s-agent-load-balancer.json"

// balancer is a node's local door to the servers. It stays with one until that one fails.
type balancer struct {
	file      string
	serverURL string
	seed      string

	mutex   sync.Mutex
	learned []string
	current string
}

type savedBalancer struct {
	ServerURL       string
	ServerAddresses []string
}

func startBalancer(address, serverURL, file string) *balancer {
	parsed, err := url.Parse(serverURL)
	if err != nil || parsed.Scheme != "https" {
		fatalf("only https:// URLs are supported, invalid scheme: %s", serverURL)
	}
	b := &balancer{file: file, serverURL: serverURL, seed: parsed.Host}
	if parsed.Port() == "" {
		b.seed = net.JoinHostPort(parsed.Hostname(), "443")
	}
	var saved savedBalancer
	if json.Unmarshal([]byte(readText(file)), &saved) == nil && saved.ServerURL == serverURL {
		b.learned = saved.ServerAddresses
	}

	listener := must(net.Listen("tcp", address))
	infof("Running load balancer k3s-agent-load-balancer %s -> %v [default: %s]", address, b.learned, b.seed)
	go func() {
		for {
			go b.forward(must(listener.Accept()))
		}
	}()
	return b
}

// follow keeps the list of servers current, and moves on from one that listens but cannot answer.
func (b *balancer) follow(supervisor *client) {
	for ; ; time.Sleep(5 * time.Second) {
		var addresses []string
		if supervisor.get("/v1-k3s/apiservers", &addresses) != nil || len(addresses) == 0 {
			supervisor.transport.CloseIdleConnections()
			others := b.candidates()[1:]
			if len(others) > 0 {
				b.prefer(others[rand.IntN(len(others))])
			}
			continue
		}
		b.mutex.Lock()
		if !slices.Equal(addresses, b.learned) {
			b.learned = addresses
			writeJSON(b.file, savedBalancer{b.serverURL, addresses})
			infof("Updated load balancer k3s-agent-load-balancer server addresses -> %v [default: %s]", addresses, b.seed)
		}
		b.mutex.Unlock()
	}
}

func (b *balancer) prefer(address string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.current = address
}

// candidates puts the advertised addresses before the configured one, as k3s does.
func (b *balancer) candidates() []string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	addresses := slices.Clone(b.learned)
	if !slices.Contains(addresses, b.seed) {
		addresses = append(addresses, b.seed)
	}
	if index := slices.Index(addresses, b.current); index > 0 {
		addresses[0], addresses[index] = addresses[index], addresses[0]
	}
	return addresses
}

func (b *balancer) forward(local net.Conn) {
	defer local.Close()
	for _, address := range b.candidates() {
		remote, err := serverDialer.Dial("tcp", address)
		if err != nil {
			continue
		}
		b.prefer(address)
		splice(local, remote)
		return
	}
}

const tcpUserTimeout = 18

// serverDialer's connections notice within ten seconds that a server has lost power.
var serverDialer = net.Dialer{
	Timeout:   2 * time.Second,
	KeepAlive: 3 * time.Second,
	Control:   withSocketOption(syscall.IPPROTO_TCP, tcpUserTimeout, 10_000),
}

func withSocketOption(level, option, value int) func(string, string, syscall.RawConn) error {
	return func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) { check(syscall.SetsockoptInt(int(fd), level, option, value)) })
	}
}
