// Command k3s stands in for k3s on the lab's hosts. It keeps k3s's outside contract (flags, files,
// tokens, ports and messages) and runs the real etcd, Kubernetes and containerd behind it.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	labDir        = "/usr/lib/k3span-lab"
	kubernetesDir = labDir + "/kubernetes"
	apiVersion    = "v1.34.3+k3s1"
)

// The lab overwrites these bytes in each copy of the binary that it publishes.
var paddedVersion = "<release tag, padded to 32 byte>"

func version() string { return strings.TrimSpace(paddedVersion) }

func main() {
	args := os.Args[1:]
	switch name := filepath.Base(os.Args[0]); name {
	case "kubectl", "ctr", "crictl":
		args = append([]string{name}, args...)
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}

	switch command, rest := args[0], args[1:]; command {
	case "--version", "-v":
		fmt.Printf("k3s version %s (00000000)\ngo version %s\n", version(), runtime.Version())
	case "--help", "-h", "help":
		fmt.Println("Usage: k3s server|agent|kubectl|crictl|ctr|etcd-snapshot|token|certificate [ARGUMENT...]")
	case "server":
		runServer(unpackTools(loadConfig(command, rest)))
	case "agent":
		runAgent(unpackTools(loadConfig(command, rest)))
	case "kubectl":
		runKubectl(rest)
	case "ctr":
		runCtr(rest)
	case "crictl":
		runCrictl(rest)
	case "etcd-snapshot":
		runSnapshotCommand(subcommandOf(rest))
	case "token":
		runTokenCommand(subcommandOf(rest))
	case "certificate":
		runCertificateCommand(subcommandOf(rest))
	case "secrets-encrypt", "check-config", "completion":
		notStoodIn("k3s " + command)
	default:
		unknownCommand(command)
	}
}

func subcommandOf(args []string) (string, []string) {
	if len(args) == 0 {
		return "", nil
	}
	return args[0], args[1:]
}

func unknownCommand(name string) {
	fmt.Fprintf(os.Stderr, "No help topic for '%s'\n", name)
	os.Exit(3)
}

// notStoodIn refuses a real feature that the stand-in lacks, so that no test passes without it.
func notStoodIn(feature string) {
	fatalf("the lab's k3s stand-in does not implement %s", feature)
}
