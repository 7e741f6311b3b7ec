package main

import (
	"net/netip"
	"sync"

	"tailscale.com/tstest/integration/testcontrol"
	"tailscale.com/types/key"
)

// tailnet holds what Headscale's database would. Tailscale's test server, which has one auth key
// and never forgets a node, keeps the devices' endpoints and streams their network maps.
type tailnet struct {
	control  *testcontrol.Server
	noiseKey key.MachinePrivate
	apiKey   string

	mutex         sync.Mutex
	users         []*user
	keys          []*preAuthKey
	devices       []*device
	lastDeviceID  uint64
	autoApproved  []netip.Prefix
	primaryRouter map[netip.Prefix]*device
}

func newTailnet(control *testcontrol.Server) *tailnet {
	return &tailnet{control: control, noiseKey: key.NewMachine(), apiKey: newSecret("hskey-api-")}
}

func (t *tailnet) read(look func()) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	look()
}

// change makes an edit, and sends every device a new network map.
func (t *tailnet) change(edit func()) {
	t.read(func() {
		edit()
		t.electRouters()
	})
	// The test server has no call that only wakes its streams; this one sets what is already so.
	t.control.SetGlobalAppCaps(nil)
}

// find gives the first item that is wanted, or nil.
func find[T any](items []*T, isWanted func(*T) bool) *T {
	for _, item := range items {
		if isWanted(item) {
			return item
		}
	}
	return nil
}
