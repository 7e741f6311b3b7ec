// Command flannel-cni stands in for flannel's CNI plugin. Like it, it adds what flannel wrote to
// subnet.env to its configuration, and has the bridge plugin do the work.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

type object = map[string]any

type netConf struct {
	CNIVersion, Name              string
	SubnetFile, DataDir           string
	Delegate, IPAM, RuntimeConfig object
}

func main() {
	err := run(os.Getenv("CNI_COMMAND"))
	if err == nil {
		return
	}
	// A delegate has printed its own error.
	if _, fromDelegate := errors.AsType[*exec.ExitError](err); !fromDelegate {
		json.NewEncoder(os.Stdout).Encode(object{"code": 999, "msg": err.Error()})
	}
	os.Exit(1)
}

func run(command string) error {
	if command == "VERSION" {
		versions := []string{"0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0"}
		return json.NewEncoder(os.Stdout).Encode(object{"cniVersion": "1.0.0", "supportedVersions": versions})
	}
	for _, name := range []string{"CNI_COMMAND", "CNI_CONTAINERID", "CNI_IFNAME", "CNI_PATH"} {
		if os.Getenv(name) == "" {
			return fmt.Errorf("required env variables [%s] missing", name)
		}
	}
	conf := netConf{SubnetFile: "/run/flannel/subnet.env", DataDir: "/var/lib/cni/flannel"}
	if err := json.NewDecoder(os.Stdin).Decode(&conf); err != nil {
		return fmt.Errorf("failed to load netconf: %w", err)
	}
	if conf.Name == "" {
		return errors.New("missing network name")
	}
	saved := filepath.Join(conf.DataDir, os.Getenv("CNI_CONTAINERID"))
	switch command {
	case "ADD":
		return add(conf, saved)
	case "DEL":
		return remove(saved)
	case "CHECK":
		return nil
	default:
		return fmt.Errorf("unknown CNI_COMMAND: %s", command)
	}
}

// add saves the delegate's configuration, so that remove works whatever becomes of subnet.env.
func add(conf netConf, saved string) error {
	content, err := os.ReadFile(conf.SubnetFile)
	if err != nil {
		return fmt.Errorf("failed to load flannel 'subnet.env' file: %w", err)
	}
	flannel := map[string]string{}
	for _, line := range strings.Fields(string(content)) {
		name, value, _ := strings.Cut(line, "=")
		flannel[name] = value
	}
	delegated, err := json.Marshal(delegateConf(conf, flannel))
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(conf.DataDir, 0o700), os.WriteFile(saved, delegated, 0o600)); err != nil {
		return err
	}
	return delegate(delegated)
}

func remove(saved string) error {
	delegated, err := os.ReadFile(saved)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := delegate(delegated); err != nil {
		return err
	}
	return os.Remove(saved)
}

func delegateConf(conf netConf, flannel map[string]string) object {
	var ranges [][]object
	routes, _ := conf.IPAM["routes"].([]any)
	for _, family := range []string{"FLANNEL_", "FLANNEL_IPV6_"} {
		if subnet, err := netip.ParsePrefix(flannel[family+"SUBNET"]); err == nil {
			ranges = append(ranges, []object{{"subnet": subnet.Masked()}})
			routes = append(routes, object{"dst": flannel[family+"NETWORK"]})
		}
	}
	ipam := object{"type": "host-local"}
	maps.Copy(ipam, conf.IPAM)
	ipam["ranges"], ipam["routes"] = ranges, routes

	mtu, _ := strconv.Atoi(flannel["FLANNEL_MTU"])
	delegated := object{"type": "bridge", "isGateway": true, "mtu": mtu, "ipMasq": flannel["FLANNEL_IPMASQ"] != "true"}
	maps.Copy(delegated, conf.Delegate)
	maps.Copy(delegated, object{"name": conf.Name, "cniVersion": conf.CNIVersion, "ipam": ipam})
	if conf.RuntimeConfig != nil {
		delegated["runtimeConfig"] = conf.RuntimeConfig
	}
	return delegated
}

func delegate(conf []byte) error {
	var plugin struct{ Type string }
	if err := json.Unmarshal(conf, &plugin); err != nil {
		return err
	}
	folders := filepath.SplitList(os.Getenv("CNI_PATH"))
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, plugin.Type)); err == nil {
			command := exec.Command(path)
			command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(conf), os.Stdout, os.Stderr
			return command.Run()
		}
	}
	return fmt.Errorf("failed to find plugin %q in path %v", plugin.Type, folders)
}
