// Command metrics-server stands in for the metrics server. Like it, it is ready only while it can
// scrape a kubelet, and its APIService is unavailable otherwise. Its lists are always empty.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"
)

const (
	groupVersion = "metrics.k8s.io/v1beta1"
	resolution   = 15 * time.Second
)

type object = map[string]any

func main() {
	port := flag.String("secure-port", "443", "")
	addressTypes := flag.String("kubelet-preferred-address-types", "Hostname,InternalIP,ExternalIP", "")
	flag.Parse()

	var ready atomic.Bool
	listener, err := net.Listen("tcp", ":"+*port)
	if err != nil {
		log.Fatal(err)
	}
	// The APIService checks no certificate, so httptest's serves as well as a self-signed one.
	(&httptest.Server{Listener: listener, Config: &http.Server{Handler: routes(&ready)}}).StartTLS()

	kubelets := newScraper(strings.Split(*addressTypes, ","))
	for {
		scraped, err := kubelets.scrapeAny()
		// It keeps what it has while the API is away.
		if err == nil {
			ready.Store(scraped)
		} else {
			log.Printf("Failed to list nodes: %v", err)
		}
		if ready.Load() {
			time.Sleep(resolution)
		} else {
			time.Sleep(time.Second)
		}
	}
}

func routes(ready *atomic.Bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			http.Error(w, "metric-storage-ready failed: no metrics to serve", http.StatusInternalServerError)
		}
	})
	answer := func(path string, body object) {
		mux.HandleFunc("GET /apis/"+groupVersion+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			json.NewEncoder(w).Encode(body)
		})
	}
	emptyList := func(kind string) object {
		return object{"apiVersion": groupVersion, "kind": kind + "List", "metadata": object{}, "items": []object{}}
	}
	verbs := []string{"get", "list"}
	answer("", object{"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": groupVersion, "resources": []object{
		{"name": "nodes", "kind": "NodeMetrics", "namespaced": false, "verbs": verbs},
		{"name": "pods", "kind": "PodMetrics", "namespaced": true, "verbs": verbs},
	}})
	answer("/nodes", emptyList("NodeMetrics"))
	answer("/pods", emptyList("PodMetrics"))
	answer("/namespaces/{namespace}/pods", emptyList("PodMetrics"))
	return mux
}
