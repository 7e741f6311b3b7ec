// Package wireguard is flannel's own WireGuard backend, for kernels that have no such device.
//
// The lab's build (lib/bundled.mjs) lays that backend's files over this folder, with addLink in the
// place of netlink.LinkAdd. All else that they do works on a wireguard-go device as it is.
package wireguard

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"

	// Keeps what those files import in go.mod.
	_ "golang.zx2c4.com/wireguard/wgctrl"
)

const socketWait = 10 * time.Second

// addLink's device outlives flannel, as the kernel's does, and its process ends when it is deleted.
func addLink(link *netlink.GenericLink) error {
	if err := netlink.LinkAdd(link); !errors.Is(err, syscall.EOPNOTSUPP) {
		return err
	}
	if err := awaitPredecessor(link.Name); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// It returns when its daemon holds the device and the socket.
	if err := exec.Command(filepath.Join(filepath.Dir(self), "wireguard"), link.Name).Run(); err != nil {
		return fmt.Errorf("wireguard-go: %w", err)
	}
	device, err := netlink.LinkByName(link.Name)
	if err != nil {
		return err
	}
	link.Index = device.Attrs().Index
	return netlink.LinkSetMTU(device, link.MTU)
}

// awaitPredecessor lets the process of a device that was just deleted give up its socket.
func awaitPredecessor(name string) error {
	for deadline := time.Now().Add(socketWait); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		connection, err := net.Dial("unix", "/run/wireguard/"+name+".sock")
		if err != nil {
			return nil
		}
		connection.Close()
	}
	return fmt.Errorf("the wireguard-go of an earlier %s still runs", name)
}
