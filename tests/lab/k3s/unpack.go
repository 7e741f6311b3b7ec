package main

import (
	"os"
	"os/exec"
	"path/filepath"
)

const shimName = "containerd-shim-runc-v2"

// toolsDir holds the programs that k3s brings. Once a node runs, it is in the data folder.
var toolsDir = labDir + "/bin"

// unpackTools makes DATA/data/HASH/bin, as k3s does. Its killall script knows shims by that path.
func unpackTools(c config) config {
	release := c.dataPath("data", sha256Hex([]byte(version())))
	bin := filepath.Join(release, "bin")
	for _, entry := range must(os.ReadDir(toolsDir)) {
		source, target := filepath.Join(toolsDir, entry.Name()), filepath.Join(bin, entry.Name())
		switch {
		case exists(target):
		case entry.Name() == shimName:
			// A shim starts itself again by its real path, so a link would not do.
			writeFile(target, must(os.ReadFile(source)), 0o755)
		default:
			replaceWithLink(target, source)
		}
	}
	replaceWithLink(c.dataPath("data", "current"), release)
	// k3s runs itself from there, which a noexec mount forbids.
	check(exec.Command(filepath.Join(bin, shimName), "-v").Run())
	toolsDir = bin
	return c
}
