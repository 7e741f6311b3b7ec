package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
)

// nodeCredentials is what a node gets for proving its name.
type nodeCredentials struct {
	ServerCA, ClientCA                      []byte
	Serving, Kubelet, KubeProxy, Controller keyPair
}

func (s *server) supervisorRoutes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"/ping":    func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("pong")) },
		"/cacerts": func(w http.ResponseWriter, _ *http.Request) { w.Write(s.serverCA().Cert) },

		"/v1-k3s/config":           s.only("node", func(w http.ResponseWriter, _ *http.Request) { reply(w, s.settings) }),
		"/v1-k3s/readyz":           s.only("node", s.whenReady(func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("ok")) })),
		"/v1-k3s/apiservers":       s.only("node", s.whenReady(s.listAPIServers)),
		"/v1-k3s/node-credentials": s.only("node", s.whenReady(s.issueNodeCredentials)),

		"/v1-k3s/server-bootstrap": s.only("server", s.shareBootstrap),
		"/v1-k3s/token":            s.only("server", s.whenReady(s.handleRotation)),
		"/db/snapshot":             s.only("server", s.whenReady(s.manageSnapshots)),
		"/db/info":                 s.only("server", s.whenReady(s.listMembers)),
	}
}

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(value)
}

func refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	reply(w, object{"kind": "Status", "apiVersion": "v1", "metadata": object{}, "status": "Failure", "message": message, "code": code})
}

// refuseWithID keeps the reason for the server's log, as k3s does.
func refuseWithID(w http.ResponseWriter, subject string, err error) {
	message := fmt.Sprintf("%s error ID %05d", subject, rand.IntN(100_000))
	errorf("%s: %v", message, err)
	refuse(w, http.StatusInternalServerError, "Internal error occurred: "+message)
}

// only admits one of the two users, "server" or "node". A kubelet's certificate counts as "node".
func (s *server) only(wanted string, next http.HandlerFunc) http.HandlerFunc {
	passwords := s.passwords()
	identify := s.certificateChecker()
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, given := r.BasicAuth()
		if given && (password == "" || password != passwords[user]) {
			errorf("Failed to authenticate request from %s: invalid username/password combination", r.RemoteAddr)
			refuse(w, http.StatusUnauthorized, "not authorized")
			return
		}
		if holder, groups := identify(r); slices.Contains(groups, "system:nodes") {
			user = "node"
		} else if !given && holder == "" {
			refuse(w, http.StatusUnauthorized, "not authorized")
			return
		}
		if user != wanted {
			refuse(w, http.StatusForbidden, "forbidden")
			return
		}
		next(w, r)
	}
}

func (s *server) whenReady(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.ready.Load() {
			refuse(w, http.StatusServiceUnavailable, "runtime core not ready")
			return
		}
		next(w, r)
	}
}

// shareBootstrap prefers the datastore's copy to the files, which a changed agent-token alters.
func (s *server) shareBootstrap(w http.ResponseWriter, _ *http.Request) {
	if !s.store.isEtcd {
		refuse(w, http.StatusBadRequest, "etcd disabled")
		return
	}
	if s.ready.Load() {
		if data, err := s.store.etcd.readBootstrap(s.password); err == nil {
			reply(w, data)
			return
		}
	}
	reply(w, s.bootstrapOnDisk())
}

func (s *server) listMembers(w http.ResponseWriter, _ *http.Request) {
	members, err := s.store.etcd.members()
	if err != nil {
		refuse(w, http.StatusInternalServerError, "failed to get etcd MemberList: "+err.Error())
		return
	}
	reply(w, members)
}

func (s *server) listAPIServers(w http.ResponseWriter, _ *http.Request) {
	var slice endpointSlice
	if err := s.api.get("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes", &slice); err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	reply(w, slice.addresses())
}

func (s *server) issueNodeCredentials(w http.ResponseWriter, r *http.Request) {
	var node identity
	if err := json.NewDecoder(r.Body).Decode(&node); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	switch matches, err := s.checkNodePassword(node); {
	case err != nil:
		refuse(w, http.StatusInternalServerError, err.Error())
	case !matches:
		errorf("unable to verify password for node %s: hash does not match", node.Name)
		refuse(w, http.StatusForbidden, "hash does not match")
	default:
		reply(w, nodeCredentials{
			ServerCA:   s.serverCA().Cert,
			ClientCA:   s.clientCA().Cert,
			Serving:    s.serverCA().issueServer(node.Name, node.addresses()...),
			Kubelet:    s.clientCA().issueClient("system:node:"+node.Name, "system:nodes"),
			KubeProxy:  s.clientCA().issueClient("system:kube-proxy"),
			Controller: s.clientCA().issueClient("system:k3s-controller"),
		})
	}
}
