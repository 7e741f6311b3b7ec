package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const (
	bundledDir   = labDir + "/bundled"
	debianCNIDir = "/usr/lib/cni"
)

var flannelBackends = map[string]object{
	"vxlan":            {"Type": "vxlan"},
	"host-gw":          {"Type": "host-gw"},
	"wireguard-native": {"Type": "wireguard", "PersistentKeepaliveInterval": 25},
}

func (a *agent) backend() string   { return a.settings.Critical["flannel-backend"] }
func (a *agent) usesFlannel() bool { return a.backend() != "none" }

func (a *agent) podRanges() []string { return strings.Split(a.settings.Critical["cluster-cidr"], ",") }

// cniDirs says where containerd finds the plugins and their configuration.
func (a *agent) cniDirs() (plugins, settings string) {
	if !a.usesFlannel() {
		return debianCNIDir, "/etc/cni/net.d"
	}
	return a.config.dataPath("data", "cni"), a.path("etc/cni/net.d")
}

// preparePodNetwork comes before containerd, so a Node can be Ready although flannel then fails.
func (a *agent) preparePodNetwork() {
	a.linkCNIPlugins()
	check(os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	if isIPv6(a.settings.Critical["cluster-cidr"]) {
		check(os.WriteFile("/proc/sys/net/ipv6/conf/all/forwarding", []byte("1"), 0))
	}
	if !a.usesFlannel() {
		return
	}
	if a.settings.enabled("flannel-external-ip") && len(a.node.ExternalIPs) == 0 {
		warnf("Server has flannel-external-ip flag set but this node does not set node-external-ip. " +
			"Flannel will use internal address when connecting to this node.")
	}
	a.writeCNIConfig()
}

func (a *agent) linkCNIPlugins() {
	plugins := map[string]string{"flannel": bundledDir + "/flannel-cni"}
	for _, name := range []string{"bandwidth", "bridge", "firewall", "host-local", "loopback", "portmap"} {
		plugins[name] = filepath.Join(debianCNIDir, name)
	}
	for name, program := range plugins {
		unpacked := filepath.Join(toolsDir, name)
		replaceWithLink(unpacked, program)
		replaceWithLink(a.config.dataPath("data", "cni", name), unpacked)
	}
}

func (a *agent) writeCNIConfig() {
	file := a.path("etc/cni/net.d/10-flannel.conflist")
	if own := a.config.text("flannel-cni-conf"); own != "" {
		writePrivate(file, must(os.ReadFile(own)))
		return
	}
	writeJSON(file, object{
		"name":       "cbr0",
		"cniVersion": "1.0.0",
		"plugins": []object{
			{"type": "flannel", "delegate": object{"hairpinMode": true, "forceAddress": true, "isDefaultGateway": true}},
			{"type": "portmap", "capabilities": object{"portMappings": true}},
			{"type": "bandwidth", "capabilities": object{"bandwidth": true}},
		},
	})
}

func (a *agent) writeFlannelConfig() string {
	settings := object{
		"EnableIPv4": false, "Network": "0.0.0.0/0",
		"EnableIPv6": false, "IPv6Network": "::/0",
		"Backend": flannelBackends[a.backend()],
	}
	for _, cidr := range a.podRanges() {
		if isIPv6(cidr) {
			settings["EnableIPv6"], settings["IPv6Network"] = true, cidr
		} else {
			settings["EnableIPv4"], settings["Network"] = true, cidr
		}
	}
	return writeJSON(a.path("etc/flannel/net-conf.json"), settings)
}

// flannelOverrides make flannel tell its peers the node's external addresses.
func (a *agent) flannelOverrides() object {
	annotations := object{}
	if !a.settings.enabled("flannel-external-ip") {
		return annotations
	}
	for _, address := range a.node.ExternalIPs {
		if isIPv6(address) {
			annotations["flannel.alpha.coreos.com/public-ipv6-overwrite"] = address
		} else {
			annotations["flannel.alpha.coreos.com/public-ip-overwrite"] = address
		}
	}
	return annotations
}

// startFlannel does not wait for flannel to work. What flannel makes stays when k3s stops.
func (a *agent) startFlannel() {
	if !a.usesFlannel() {
		return
	}
	infof("Starting flannel with backend %s", a.backend())
	api := a.apiAs(a.credentials.Controller)
	defer api.transport.CloseIdleConnections()
	await("Flannel is waiting for a PodCIDR for node "+a.node.Name, func() error {
		var self node
		if err := api.get(nodesPath+"/"+a.node.Name, &self); err != nil || self.Spec.PodCIDR != "" {
			return err
		}
		return errors.New("none is assigned yet")
	})
	args := []string{
		"-kubeconfig=" + a.path("k3scontroller.kubeconfig"),
		"-net-conf=" + cmp.Or(a.config.text("flannel-conf"), a.writeFlannelConfig()),
		"-iface=" + a.config.text("flannel-iface"),
		"-ipv6-masq=" + a.settings.Critical["flannel-ipv6-masq"],
	}
	child{path: bundledDir + "/flannel", args: args, env: []string{"NODE_NAME=" + a.node.Name}}.start()
}
