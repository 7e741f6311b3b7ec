package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"golang.org/x/net/http2"
	"tailscale.com/control/controlhttp/controlhttpserver"
	"tailscale.com/tailcfg"
	"tailscale.com/types/key"
	"tailscale.com/util/must"
)

// session is one machine's encrypted connection. It ends here rather than in the test server, which
// has no hook for judging a login.
type session struct {
	*tailnet
	machine key.MachinePublic
}

func (t *tailnet) serveServerKey(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, tailcfg.OverTLSPublicKeyResponse{PublicKey: t.noiseKey.Public()})
}

func (t *tailnet) serveNoise(w http.ResponseWriter, r *http.Request) {
	connection, err := controlhttpserver.AcceptHTTP(r.Context(), w, r, t.noiseKey, nil)
	if err != nil {
		log.Printf("handshake with %s: %v", r.RemoteAddr, err)
		return
	}
	defer connection.Close()

	s := session{t, connection.Peer()}
	calls := http.NewServeMux()
	calls.HandleFunc("POST /machine/register", decoding(s.serveLogin))
	calls.HandleFunc("POST /machine/map", decoding(s.serveMap))
	// The pings find a host whose power was cut sooner than TCP would.
	server := http2.Server{ReadIdleTimeout: 15 * time.Second, PingTimeout: 15 * time.Second}
	server.ServeConn(connection, &http2.ServeConnOpts{Context: r.Context(), Handler: calls})
}

func decoding[T any](serve func(context.Context, http.ResponseWriter, T)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request T
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		serve(r.Context(), w, request)
	}
}

// forward hands a request to the test server, as if the machine were connected to that.
func (s session) forward(ctx context.Context, w http.ResponseWriter, path string, request any) {
	body := bytes.NewReader(must.Get(json.Marshal(request)))
	s.control.ServeHTTP(w, httptest.NewRequestWithContext(machineContext{ctx, s.machine}, http.MethodPost, path, body))
}

type machineContext struct {
	context.Context
	machine key.MachinePublic
}

// Value knows the test server's context key by its name, as the type is not exported.
func (c machineContext) Value(name any) any {
	if fmt.Sprintf("%T", name) == "testcontrol.peerMachinePublicContextKey" {
		return c.machine
	}
	return c.Context.Value(name)
}
