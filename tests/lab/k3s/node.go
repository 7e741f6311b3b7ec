package main

import (
	"bufio"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const nodesPath = "/api/v1/nodes"

type metadata struct {
	Name              string
	ResourceVersion   string
	CreationTimestamp time.Time
	DeletionTimestamp *time.Time
	Labels            map[string]string
	Annotations       map[string]string
	Finalizers        []string
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type nodeAddress struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

type daemonEndpoints struct{ KubeletEndpoint struct{ Port int } }

func (e daemonEndpoints) kubeletPort() string { return strconv.Itoa(e.KubeletEndpoint.Port) }

// node has the fields of a Kubernetes Node that the stand-in reads.
type node struct {
	Metadata metadata
	Spec     struct {
		PodCIDR    string
		ProviderID string
		Taints     []object
	}
	Status struct {
		Addresses       []nodeAddress
		Conditions      []condition
		DaemonEndpoints daemonEndpoints
	}
}

func (n node) path() string { return nodesPath + "/" + n.Metadata.Name }

func (n node) isReady() bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

func (n node) annotate(api *client, annotations object) error {
	return api.patch(n.path(), object{"metadata": object{"annotations": annotations}})
}

func listNodes(api *client, query string) ([]node, error) {
	var list struct{ Items []node }
	err := api.get(nodesPath+query, &list)
	return list.Items, err
}

func followNodes(api *client, sync func([]node) error) { follow(api, nodesPath+"?", sync) }

// follow calls sync with all that a query lists whenever that changes, and each second while it fails.
func follow[T any](api *client, query string, sync func([]T) error) {
	for {
		var list struct {
			Metadata metadata
			Items    []T
		}
		if api.get(query, &list) != nil || sync(list.Items) != nil {
			time.Sleep(time.Second)
			continue
		}
		watch := query + "&watch=true&resourceVersion=" + list.Metadata.ResourceVersion
		if response, err := api.send(http.MethodGet, watch, nil, 30*time.Second); err == nil {
			// The first event is the signal; its content comes with the next list.
			bufio.NewReader(response.Body).ReadByte()
			response.Body.Close()
		}
		time.Sleep(200 * time.Millisecond)
	}
}
