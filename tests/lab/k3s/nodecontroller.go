package main

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	nodeFinalizer        = "wrangler.cattle.io/node"
	uninitializedTaint   = "node.cloudprovider.kubernetes.io/uninitialized"
	internalIPAnnotation = "k3s.io/internal-ip"
	externalIPAnnotation = "k3s.io/external-ip"
	hostnameAnnotation   = "k3s.io/hostname"
)

// controlNodes runs on every server at once, so each step is safe to repeat.
func (s *server) controlNodes() {
	var lastCollection time.Time
	followNodes(s.api, func(nodes []node) (failure error) {
		s.knownNodes.Store(nodes)
		for _, n := range nodes {
			err := ignoring(http.StatusNotFound, s.controlNode(n))
			if err != nil && !errors.Is(err, errOwnMember) && !hasStatus(err, http.StatusConflict) {
				errorf("error syncing '%s': %v, requeuing", n.Metadata.Name, err)
			}
			failure = errors.Join(failure, err)
		}
		if time.Since(lastCollection) > time.Minute {
			lastCollection = time.Now()
			failure = errors.Join(failure, s.collectNodePasswords(nodes))
		}
		return failure
	})
}

func (s *server) controlNode(n node) error {
	if n.Metadata.DeletionTimestamp != nil {
		return s.releaseNode(n)
	}
	if !slices.Contains(n.Metadata.Finalizers, nodeFinalizer) {
		return s.api.patch(n.path(), object{"metadata": object{"finalizers": []string{nodeFinalizer}}})
	}
	if !s.settings.enabled("disable-cloud-controller") {
		if err := s.initializeNode(n); err != nil {
			return err
		}
	}
	return s.honourRemoval(n)
}

// releaseNode frees a deleted node's etcd member and its name.
func (s *server) releaseNode(n node) error {
	if !slices.Contains(n.Metadata.Finalizers, nodeFinalizer) {
		return nil
	}
	if name := n.Metadata.Annotations[memberNameAnnotation]; name != "" && n.Metadata.Labels[etcdRoleLabel] != "" {
		if err := s.removeMember(name); err != nil {
			return err
		}
	}
	if err := s.api.delete(systemSecrets + "/" + n.Metadata.Name + nodePasswordSuffix); err != nil {
		return err
	}
	return s.api.patch(n.path(), object{"metadata": object{"$deleteFromPrimitiveList/finalizers": []string{nodeFinalizer}}})
}

// initializeNode does the work of k3s's cloud controller: addresses, provider id and its taint.
func (s *server) initializeNode(n node) error {
	annotations := n.Metadata.Annotations
	if annotations[internalIPAnnotation] == "" {
		return nil
	}
	var addresses []nodeAddress
	for _, source := range []nodeAddress{
		{"InternalIP", annotations[internalIPAnnotation]},
		{"ExternalIP", annotations[externalIPAnnotation]},
		{"Hostname", annotations[hostnameAnnotation]},
	} {
		for _, address := range strings.FieldsFunc(source.Address, func(r rune) bool { return r == ',' }) {
			addresses = append(addresses, nodeAddress{source.Type, address})
		}
	}
	if !slices.Equal(addresses, n.Status.Addresses) {
		replacement := []any{object{"$patch": "replace"}}
		for _, address := range addresses {
			replacement = append(replacement, address)
		}
		return s.api.patch(n.path()+"/status", object{"status": object{"addresses": replacement}})
	}

	taints := slices.DeleteFunc(slices.Clone(n.Spec.Taints), func(taint object) bool { return taint["key"] == uninitializedTaint })
	if len(taints) == len(n.Spec.Taints) {
		return nil
	}
	spec := object{"taints": taints}
	if n.Spec.ProviderID == "" {
		spec["providerID"] = "k3s://" + n.Metadata.Name
	}
	instanceType := cmp.Or(n.Metadata.Labels["node.kubernetes.io/instance-type"], "k3s")
	labels := object{"node.kubernetes.io/instance-type": instanceType, "beta.kubernetes.io/instance-type": instanceType}
	return s.api.patch(n.path(), object{
		"metadata": object{"resourceVersion": n.Metadata.ResourceVersion, "labels": labels},
		"spec":     spec,
	})
}
