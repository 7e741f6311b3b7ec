package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	containerdSocket = "/run/k3s/containerd/containerd.sock"
	overlayMagic     = 0x794c7630
)

const containerdTemplate = `version = 2
root = %q
state = "/run/k3s/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]

[grpc]
address = %q

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
containerd = { snapshotter = %q }
cni = { bin_dir = %q, conf_dir = %q }
`

func (a *agent) startContainerd() {
	root := a.path("containerd")
	check(os.MkdirAll(root, 0o700))
	var disk syscall.Statfs_t
	check(syscall.Statfs(root, &disk))
	snapshotter := "overlayfs"
	if disk.Type == overlayMagic {
		snapshotter = "native"
	}

	cniPlugins, cniSettings := a.cniDirs()
	settings := fmt.Appendf(nil, containerdTemplate, root, containerdSocket, a.config.text("pause-image"), snapshotter, cniPlugins, cniSettings)
	settings = append(settings, a.registries.containerdSettings()...)
	logFile := must(os.OpenFile(root+"/containerd.log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	args := []string{"--config", writePrivate(a.path("etc/containerd/config.toml"), settings)}
	child{path: toolsDir + "/containerd", args: args, env: containerdEnvironment(), output: logFile}.start()
	await("Waiting for containerd startup", func() error { return ctr("version").Run() })
	infof("containerd is now running")

	// The lab cannot reach Docker Hub, so its own images count as already pulled.
	archives := append([]string{labDir + "/images.tar"}, must(filepath.Glob(a.path("images/*.tar*")))...)
	for _, archive := range archives {
		if err := importImages(archive, snapshotter); err != nil {
			errorf("Error encountered while importing %s: %v", archive, err)
		}
	}
}

// containerdEnvironment passes the proxy on. A CONTAINERD_ prefix is dropped, and such a value wins.
func containerdEnvironment() []string {
	var proxy, own []string
	for _, variable := range os.Environ() {
		if rest, prefixed := strings.CutPrefix(variable, "CONTAINERD_"); prefixed {
			own = append(own, rest)
		} else if name, _, _ := strings.Cut(variable, "="); strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			proxy = append(proxy, variable)
		}
	}
	return append(proxy, own...)
}

func importImages(archive, snapshotter string) error {
	// With --force, zstd also reads gzip and passes a plain tar through.
	unpack := exec.Command("zstd", "--decompress", "--stdout", "--force", archive)
	load := ctr("images", "import", "--snapshotter", snapshotter, "-")
	tar := must(unpack.StdoutPipe())
	load.Stdin = tar
	if err := unpack.Start(); err != nil {
		return err
	}
	output, err := load.CombinedOutput()
	tar.Close()
	// A broken archive fails the import too, so zstd's own status adds nothing.
	unpack.Wait()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
