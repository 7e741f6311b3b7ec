package main

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

const addonAnnotation = "objectset.rio.cattle.io/owner-name"

const corefile = `.:53 {
    errors
    health
    ready
    kubernetes %s in-addr.arpa ip6.arpa
    forward . /etc/resolv.conf
    cache 30
}
`

// packagedObject is something that k3s brings and that users' manifests collide with.
type packagedObject struct {
	addon, collection, name string
	annotations, fields     object
}

func (s *server) packagedObjects() []packagedObject {
	return []packagedObject{
		{"coredns", "/api/v1/namespaces/kube-system/configmaps", "coredns", object{}, object{
			"data": object{"Corefile": fmt.Sprintf(corefile, s.config.text("cluster-domain")), "NodeHosts": ""},
		}},
		{"local-storage", "/apis/storage.k8s.io/v1/storageclasses", "local-path",
			object{"storageclass.kubernetes.io/is-default-class": "true"},
			object{"provisioner": "rancher.io/local-path", "volumeBindingMode": "WaitForFirstConsumer", "reclaimPolicy": "Delete"},
		},
	}
}

func (s *server) deployAddons() {
	for _, packaged := range s.packagedObjects() {
		action := s.createPackaged
		if slices.Contains(s.config.list("disable"), packaged.addon) {
			action = s.deletePackaged
		}
		retry(time.Second, errorf, "Failed to process addon "+packaged.addon, func() error { return action(packaged) })
	}
}

func (s *server) createPackaged(packaged packagedObject) error {
	packaged.annotations[addonAnnotation] = packaged.addon
	packaged.fields["metadata"] = object{"name": packaged.name, "annotations": packaged.annotations}
	return ignoring(http.StatusConflict, s.api.post(packaged.collection+"?fieldManager=deploy@"+s.node.Name, packaged.fields, nil))
}

// deletePackaged spares a user's own object of the same name.
func (s *server) deletePackaged(packaged packagedObject) error {
	var live struct{ Metadata metadata }
	path := packaged.collection + "/" + packaged.name
	if err := s.api.get(path, &live); err != nil || live.Metadata.Annotations[addonAnnotation] != packaged.addon {
		return ignoring(http.StatusNotFound, err)
	}
	return s.api.delete(path)
}
