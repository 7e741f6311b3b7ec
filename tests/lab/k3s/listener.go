package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
)

const (
	// The API server publishes its own port as the cluster's, so it must have the supervisor's. It
	// gets that port on this address, which the kernel prefers to the supervisor's wildcard.
	apiserverAddress = "127.0.0.2"
	soReusePort      = 15
)

func (s *server) apiserverURL() string {
	return "https://" + net.JoinHostPort(apiserverAddress, s.port())
}

// serve answers k3s's own paths on the public port and passes the rest to Kubernetes.
func (s *server) serve() {
	routes := s.supervisorRoutes()
	routes[tunnelPath] = s.acceptTunnel()
	kubernetes := s.apiProxy()
	names := slices.Concat(s.node.addresses(), s.config.list("tls-san"), []string{
		must(os.Hostname()), s.advertiseAddress(), s.config.text("bind-address"), serviceAddress(s.config, 1),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc",
		"kubernetes.default.svc." + s.config.text("cluster-domain"),
	})
	serving := loadKeyPair(s.serverCA().issueServer("k3s", names...).renew(s.tlsPath("dynamic-cert")))
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if route, own := routes[r.URL.Path]; own {
				route(w, r)
			} else {
				kubernetes(w, r)
			}
		}),
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{serving.parsed()},
			ClientAuth:   tls.RequestClientCert,
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}

	sharing := net.ListenConfig{Control: withSocketOption(syscall.SOL_SOCKET, soReusePort, 1)}
	hosts := []string{s.config.text("bind-address")}
	if !slices.Contains([]string{"", "0.0.0.0", "::", "127.0.0.1"}, hosts[0]) {
		hosts = append(hosts, "127.0.0.1")
	}
	for _, host := range hosts {
		listener := must(sharing.Listen(context.Background(), "tcp", net.JoinHostPort(host, s.port())))
		go func() { check(web.ServeTLS(listener, "", "")) }()
	}
}

// apiProxy ends TLS, so it vouches for a client certificate's user in request headers.
func (s *server) apiProxy() http.HandlerFunc {
	target := must(url.Parse(s.apiserverURL()))
	proxyWith := func(identities ...keyPair) http.Handler {
		return &httputil.ReverseProxy{
			Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target); r.Out.Host = r.In.Host },
			FlushInterval: -1,
			ErrorLog:      log.New(io.Discard, "", 0),
			Transport: &http.Transport{
				TLSClientConfig:     clientTLS(s.serverCA().Cert, identities...),
				MaxIdleConnsPerHost: 64,
				DisableCompression:  true,
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
				refuse(w, http.StatusServiceUnavailable, "apiserver not ready")
			},
		}
	}
	plain := proxyWith()
	vouching := proxyWith(s.authorities["request-header-ca"].issueClient("system:auth-proxy"))
	identify := s.certificateChecker()

	return func(w http.ResponseWriter, r *http.Request) {
		// Until the API server listens, its address leads back to the wildcard listener.
		if !s.ready.Load() {
			refuse(w, http.StatusServiceUnavailable, "apiserver not ready")
			return
		}
		for name := range r.Header {
			if strings.HasPrefix(name, "X-Remote-") {
				delete(r.Header, name)
			}
		}
		user, groups := identify(r)
		if user == "" {
			plain.ServeHTTP(w, r)
			return
		}
		r.Header["X-Remote-User"], r.Header["X-Remote-Group"] = []string{user}, groups
		vouching.ServeHTTP(w, r)
	}
}

// certificateChecker's function gives the user of a request's valid client certificate, if any.
func (s *server) certificateChecker() func(*http.Request) (user string, groups []string) {
	options := x509.VerifyOptions{Roots: poolOf(s.clientCA().Cert), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	return func(r *http.Request) (string, []string) {
		cert := cmp.Or(r.TLS.PeerCertificates...)
		if cert == nil {
			return "", nil
		}
		if _, err := cert.Verify(options); err != nil {
			return "", nil
		}
		return cert.Subject.CommonName, cert.Subject.Organization
	}
}
