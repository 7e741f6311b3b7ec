package main

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const egressSocket = "/run/k3s/egress.sock"

// egressArgs starts the proxy through which the API server reaches the cluster, and gives its flags.
func (s *server) egressArgs() []string {
	args := []string{"--kubelet-preferred-address-types=" + s.preferredAddressTypes()}
	if s.config.text("egress-selector-mode") == "disabled" {
		return args
	}
	check(os.MkdirAll(filepath.Dir(egressSocket), 0o711))
	check(os.RemoveAll(egressSocket))
	listener := must(net.Listen("unix", egressSocket))
	check(os.Chmod(egressSocket, 0o600))
	go func() { check(http.Serve(listener, http.HandlerFunc(s.proxyEgress))) }()

	connection := object{"proxyProtocol": "HTTPConnect", "transport": object{"uds": object{"udsName": egressSocket}}}
	return append(args, "--egress-selector-config-file="+writeJSON(s.path("etc/egress-selector-config.yaml"), object{
		"apiVersion":       "apiserver.k8s.io/v1beta1",
		"kind":             "EgressSelectorConfiguration",
		"egressSelections": []object{{"name": "cluster", "connection": connection}},
	}))
}

func (s *server) preferredAddressTypes() string {
	if s.settings.enabled("flannel-external-ip") {
		return "ExternalIP,InternalIP,Hostname"
	}
	return "InternalIP,ExternalIP,Hostname"
}

func (s *server) proxyEgress(w http.ResponseWriter, r *http.Request) {
	backend, err := s.dialBackend(r.Host)
	if err != nil {
		errorf("Sending HTTP/1.1 502 response to the API server: %v", err)
		refuse(w, http.StatusBadGateway, err.Error())
		return
	}
	apiserver, err := takeOver(w, "200 OK")
	if err != nil {
		backend.Close()
		return
	}
	splice(apiserver, backend)
}

// dialBackend takes the tunnel only to another node's kubelet. Pods are reached over flannel.
func (s *server) dialBackend(address string) (io.ReadWriteCloser, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	switch owner := s.kubeletAt(host, port); owner {
	case "":
		return net.Dial("tcp", address)
	case s.node.Name:
		return net.Dial("tcp", "127.0.0.1:"+port)
	default:
		return s.tunnels.dial(owner, port)
	}
}

// kubeletAt names a node, or none. An address that two nodes have leads to the one that changed last.
func (s *server) kubeletAt(host, port string) string {
	if net.ParseIP(host) == nil {
		return host
	}
	known, _ := s.knownNodes.Load().([]node)
	holders := slices.DeleteFunc(slices.Clone(known), func(n node) bool {
		return !slices.ContainsFunc(n.Status.Addresses, func(address nodeAddress) bool { return address.Address == host })
	})
	if len(holders) == 0 {
		return ""
	}
	latest := slices.MaxFunc(holders, func(a, b node) int {
		one, other := a.Metadata.ResourceVersion, b.Metadata.ResourceVersion
		return cmp.Or(len(one)-len(other), strings.Compare(one, other))
	})
	if port != latest.Status.DaemonEndpoints.kubeletPort() {
		return ""
	}
	return latest.Metadata.Name
}

// takeOver answers with a status line, and hands over the connection. The client speaks next.
func takeOver(w http.ResponseWriter, status string) (net.Conn, error) {
	connection, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		_, err = io.WriteString(connection, "HTTP/1.1 "+status+"\r\n\r\n")
	}
	return connection, err
}

// splice copies both ways until either side ends, and closes both.
func splice(one, other io.ReadWriteCloser) {
	go func() {
		io.Copy(other, one)
		other.Close()
	}()
	io.Copy(one, other)
	one.Close()
}
