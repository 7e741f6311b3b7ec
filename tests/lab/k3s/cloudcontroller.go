package main

import (
	"errors"
	"slices"
)

// awaitCloudController blocks as k3s's network policy controller does, until the node is initialized.
func (a *agent) awaitCloudController() {
	if a.settings.enabled("disable-network-policy") {
		return
	}
	api := a.apiAs(a.credentials.Controller)
	await("Waiting for untainted node", func() error {
		var self node
		if err := api.get(nodesPath+"/"+a.node.Name, &self); err != nil {
			return err
		}
		if slices.ContainsFunc(self.Spec.Taints, func(taint object) bool { return taint["key"] == uninitializedTaint }) {
			return errors.New("no cloud controller has initialized it")
		}
		return nil
	})
}
