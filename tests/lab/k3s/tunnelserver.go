package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	tunnelPath = "/v1-k3s/connect"
	// callBackLimit ends the wait for a node whose session has not yet been seen to be dead.
	callBackLimit = 10 * time.Second
)

// dialRequest asks a node to connect once more, and to join that connection to a port of its own.
// k3s carries all in one WebSocket instead. Either way only the node opens connections.
type dialRequest struct{ ID, Port string }

// tunnels are a server's ends of the nodes' tunnels.
type tunnels struct {
	// sessions holds a net.Conn by the node's name, and callBacks a chan net.Conn by the request's id.
	sessions, callBacks sync.Map
}

func (s *server) acceptTunnel() http.HandlerFunc {
	identify := s.certificateChecker()
	return func(w http.ResponseWriter, r *http.Request) {
		user, _ := identify(r)
		name, isNode := strings.CutPrefix(user, "system:node:")
		if !isNode {
			refuse(w, http.StatusUnauthorized, "not authorized")
			return
		}
		connection, err := takeOver(w, "101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: tunnel")
		if err != nil {
			return
		}
		if id := r.URL.Query().Get("id"); id != "" {
			s.tunnels.deliver(id, connection)
		} else {
			infof("Handling backend connection request [%s]", name)
			s.tunnels.hold(name, connection)
		}
	}
}

func (t *tunnels) hold(name string, session net.Conn) {
	defer session.Close()
	t.sessions.Store(name, session)
	io.Copy(io.Discard, session)
	t.sessions.CompareAndDelete(name, session)
}

func (t *tunnels) deliver(id string, connection net.Conn) {
	if waiting, found := t.callBacks.LoadAndDelete(id); found {
		waiting.(chan net.Conn) <- connection
	} else {
		connection.Close()
	}
}

func (t *tunnels) dial(name, port string) (net.Conn, error) {
	session, found := t.sessions.Load(name)
	if !found {
		return nil, fmt.Errorf("failed to find Session for client %s", name)
	}
	request, callBack := dialRequest{randomHex(16), port}, make(chan net.Conn, 1)
	t.callBacks.Store(request.ID, callBack)
	defer t.callBacks.Delete(request.ID)
	if err := json.NewEncoder(session.(net.Conn)).Encode(request); err != nil {
		return nil, err
	}
	select {
	case connection := <-callBack:
		return connection, nil
	case <-time.After(callBackLimit):
		return nil, fmt.Errorf("tunnel to %s: i/o timeout", name)
	}
}
