package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	apiEndpointsPath   = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?fieldSelector=metadata.name%3Dkubernetes"
	defaultKubeletPort = "10250"
)

type endpointSlice struct {
	Endpoints []struct{ Addresses []string }
	Ports     []struct{ Port int }
}

func (slice endpointSlice) addresses() []string {
	addresses := []string{}
	for _, endpoint := range slice.Endpoints {
		addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(slice.Ports[0].Port)))
	}
	return addresses
}

// tunnel is a node's end: it connects to every server, so that they can reach its kubelet.
type tunnel struct {
	transport *http.Transport
	// kubeletPort is the only port that it admits.
	kubeletPort atomic.Value
}

// startTunnel uses the servers' advertised addresses, whatever URL the node joined by.
func (a *agent) startTunnel() {
	t := &tunnel{transport: &http.Transport{
		TLSClientConfig:       clientTLS(a.credentials.ServerCA, a.credentials.Kubelet),
		DialContext:           serverDialer.DialContext,
		TLSHandshakeTimeout:   callBackLimit,
		ResponseHeaderTimeout: callBackLimit,
	}}
	t.kubeletPort.Store(defaultKubeletPort)
	api := a.apiAs(a.credentials.Controller)
	go t.learnKubeletPort(api, a.node.Name, time.Now().Truncate(time.Second))

	disconnect := map[string]context.CancelFunc{}
	go follow(api, apiEndpointsPath, func(found []endpointSlice) error {
		if len(found) == 0 {
			return nil
		}
		servers := found[0].addresses()
		for server, cancel := range disconnect {
			if !slices.Contains(servers, server) {
				cancel()
				delete(disconnect, server)
				infof("Stopped tunnel to %s", server)
			}
		}
		for _, server := range servers {
			if disconnect[server] == nil {
				wanted, cancel := context.WithCancel(context.Background())
				disconnect[server] = cancel
				go t.keep(wanted, server)
			}
		}
		return nil
	})
}

// learnKubeletPort believes the Node only once this start's kubelet has reported it Ready.
func (t *tunnel) learnKubeletPort(api *client, name string, started time.Time) {
	for ; ; time.Sleep(time.Second) {
		var self struct {
			Status struct {
				DaemonEndpoints daemonEndpoints
				Conditions      []struct {
					Type, Status      string
					LastHeartbeatTime time.Time
				}
			}
		}
		if api.get(nodesPath+"/"+name, &self) != nil {
			continue
		}
		for _, c := range self.Status.Conditions {
			if c.Type == "Ready" && c.Status == "True" && !c.LastHeartbeatTime.Before(started) {
				t.kubeletPort.Store(self.Status.DaemonEndpoints.kubeletPort())
				infof("Tunnel authorizer set Kubelet Port 0.0.0.0:%s", t.kubeletPort.Load())
				return
			}
		}
	}
}

func (t *tunnel) keep(wanted context.Context, server string) {
	for wanted.Err() == nil {
		if err := t.serve(wanted, server); wanted.Err() == nil {
			errorf("Remotedialer proxy error; reconnecting to wss://%s%s: %v", server, tunnelPath, err)
			time.Sleep(time.Second)
		}
	}
}

func (t *tunnel) serve(wanted context.Context, server string) error {
	session, err := t.open(server, "")
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(wanted, func() { session.Close() })()
	infof("Remotedialer connected to proxy wss://%s%s", server, tunnelPath)
	for requests := json.NewDecoder(session); ; {
		var request dialRequest
		if err := requests.Decode(&request); err != nil {
			return err
		}
		go t.callBack(server, request)
	}
}

// callBack refuses by closing the connection at once.
func (t *tunnel) callBack(server string, request dialRequest) {
	remote, err := t.open(server, request.ID)
	if err != nil {
		return
	}
	defer remote.Close()
	if request.Port != t.kubeletPort.Load() {
		return
	}
	if kubelet, err := net.Dial("tcp", "127.0.0.1:"+request.Port); err == nil {
		splice(remote, kubelet)
	}
}

func (t *tunnel) open(server, id string) (io.ReadWriteCloser, error) {
	request := must(http.NewRequest(http.MethodGet, "https://"+server+tunnelPath+"?id="+id, nil))
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"tunnel"}}
	response, err := t.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body.Close()
		return nil, errors.New(response.Status)
	}
	return response.Body.(io.ReadWriteCloser), nil
}
