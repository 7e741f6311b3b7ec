package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

func runKubectl(args []string) {
	namesKubeconfig := func(arg string) bool { return strings.HasPrefix(arg, "--kubeconfig") }
	if os.Getenv("KUBECONFIG") == "" && !slices.ContainsFunc(args, namesKubeconfig) && exists(adminKubeconfig) {
		if _, err := os.ReadFile(adminKubeconfig); err != nil {
			warnf("Unable to read %s, please start server with --write-kubeconfig-mode or "+
				"--write-kubeconfig-group to modify kube config permissions", adminKubeconfig)
		}
		check(os.Setenv("KUBECONFIG", adminKubeconfig))
	}
	check(syscall.Exec(kubernetesDir+"/kubectl", append([]string{"kubectl"}, args...), os.Environ()))
}

func ctr(args ...string) *exec.Cmd {
	return exec.Command(toolsDir+"/ctr", append([]string{"--address", containerdSocket, "--namespace", "k8s.io"}, args...)...)
}

func runCtr(args []string) {
	command := ctr(args...)
	check(syscall.Exec(command.Path, command.Args, os.Environ()))
}

// runCrictl lists what containerd runs. No crictl is to be had, so it asks ctr, and prints ids only.
func runCrictl(args []string) {
	kinds := map[string]string{"ps": "container", "pods": "sandbox"}
	if len(args) != 2 || kinds[args[0]] == "" || (args[1] != "-q" && args[1] != "--quiet") {
		notStoodIn(`crictl beyond "ps -q" and "pods -q"`)
	}
	ids := func(args ...string) []string { return strings.Fields(string(must(ctr(args...).Output()))) }
	running := ids("tasks", "list", "--quiet")
	for _, id := range ids("containers", "list", "--quiet", `labels."io.cri-containerd.kind"==`+kinds[args[0]]) {
		if args[0] == "pods" || slices.Contains(running, id) {
			fmt.Println(id)
		}
	}
}
