package main

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	definitionsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	traefikCRDChart = "/apis/helm.cattle.io/v1/namespaces/kube-system/helmcharts/traefik-crd"
	// On k3s a Job brings Traefik's kinds, once a node has pulled its image.
	traefikJobTime = 20 * time.Second
)

var traefikKinds = strings.Fields(`IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP
	ServersTransport ServersTransportTCP TLSOption TLSStore TraefikService`)

// customKind is defined with no schema, so it takes any fields.
type customKind struct {
	group, version, name string
	clusterWide          bool
}

// registerOwnKinds returns once they are served.
func (s *server) registerOwnKinds() {
	kinds := []customKind{
		{"k3s.cattle.io", "v1", "Addon", false},
		{"k3s.cattle.io", "v1", "ETCDSnapshotFile", true},
		{"helm.cattle.io", "v1", "HelmChart", false},
		{"helm.cattle.io", "v1", "HelmChartConfig", false},
	}
	for _, kind := range kinds {
		s.define(kind, object{})
	}
	for _, kind := range kinds {
		await("Waiting for CRD "+kind.name+" to become available", func() error {
			_, err := s.collectionOf(object{"apiVersion": kind.group + "/" + kind.version, "kind": kind.name})
			return err
		})
	}
}

// installTraefikKinds stands for the Job helm-install-traefik-crd. Nothing serves the kinds.
func (s *server) installTraefikKinds() {
	if s.isDisabled("traefik") || s.settings.enabled("disable-helm-controller") {
		return
	}
	for s.traefikJobCanRun() != nil {
		time.Sleep(2 * time.Second)
	}
	time.Sleep(traefikJobTime)
	for _, name := range traefikKinds {
		s.define(customKind{"traefik.io", "v1alpha1", name, false}, object{
			"labels":      object{"app.kubernetes.io/managed-by": "Helm"},
			"annotations": object{"meta.helm.sh/release-name": "traefik-crd", "meta.helm.sh/release-namespace": "kube-system"},
		})
	}
}

func (s *server) traefikJobCanRun() error {
	if err := s.api.get(traefikCRDChart, nil); err != nil {
		return err
	}
	nodes, err := listNodes(s.api, "")
	if err == nil && !slices.ContainsFunc(nodes, node.isReady) {
		return errors.New("no node is Ready")
	}
	return err
}

func (s *server) define(kind customKind, metadata object) {
	plural, scope := strings.ToLower(kind.name)+"s", "Namespaced"
	if kind.clusterWide {
		scope = "Cluster"
	}
	metadata["name"] = plural + "." + kind.group
	anything := object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
	definition := object{"metadata": metadata, "spec": object{
		"group": kind.group, "scope": scope,
		"names":    object{"kind": kind.name, "plural": plural},
		"versions": []object{{"name": kind.version, "served": true, "storage": true, "schema": anything}},
	}}
	retry(time.Second, errorf, "Failed to create CRD "+kind.name, func() error {
		return ignoring(http.StatusConflict, s.api.post(definitionsPath, definition, nil))
	})
}
