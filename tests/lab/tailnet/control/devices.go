package main

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"tailscale.com/tailcfg"
	"tailscale.com/types/key"
	"tailscale.com/util/dnsname"
)

// reconnectGrace is how long a device with no stream still counts as online.
const reconnectGrace = 10 * time.Second

// device is what Headscale calls a node.
type device struct {
	id        uint64
	machine   key.MachinePublic
	nodeKey   key.NodePublic
	discoKey  key.DiscoPublic
	hostname  string
	givenName string
	owner     *user
	tags      []string
	authKey   *preAuthKey

	advertised []netip.Prefix
	approved   []netip.Prefix

	streams  int
	created  time.Time
	lastSeen time.Time
	// expiry is zero for a device that never expires.
	expiry time.Time
}

func (d *device) isOnline() bool  { return d.streams > 0 }
func (d *device) isExpired() bool { return !d.expiry.IsZero() && !d.expiry.After(time.Now()) }

func (d *device) addresses() []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix(fmt.Sprintf("100.64.%d.%d/32", d.id/256, d.id%256)),
		netip.MustParsePrefix(fmt.Sprintf("fd7a:115c:a1e0::%x/128", d.id)),
	}
}

func (t *tailnet) deviceWithKey(nodeKey key.NodePublic) *device {
	return find(t.devices, func(d *device) bool { return d.nodeKey == nodeKey })
}

func (t *tailnet) deviceWithID(id uint64) *device {
	return find(t.devices, func(d *device) bool { return d.id == id })
}

func (t *tailnet) addDevice(machine key.MachinePublic, authKey *preAuthKey) *device {
	t.lastDeviceID++
	added := &device{id: t.lastDeviceID, machine: machine, owner: authKey.owner(), tags: authKey.tags, created: time.Now()}
	t.devices = append(t.devices, added)
	return added
}

func (t *tailnet) removeDevice(removed *device) {
	t.devices = slices.DeleteFunc(t.devices, func(d *device) bool { return d == removed })
}

// takeReport notes the name and the routes that a device says it has.
func (t *tailnet) takeReport(d *device, report tailcfg.HostinfoView) {
	if d.givenName == "" || d.hostname != report.Hostname() {
		d.hostname = report.Hostname()
		d.givenName = t.freeName(d)
	}
	if routes := report.RoutableIPs().AsSlice(); !slices.Equal(routes, d.advertised) {
		d.advertised = routes
		t.autoApprove(d)
	}
}

func (t *tailnet) freeName(named *device) string {
	base := cmp.Or(dnsname.SanitizeHostname(named.hostname), "node")
	name := base
	holdsName := func(d *device) bool { return d != named && d.givenName == name }
	for number := 1; slices.ContainsFunc(t.devices, holdsName); number++ {
		name = fmt.Sprintf("%s-%d", base, number)
	}
	return name
}

// connect counts a device as online until some time after the call that it returns.
func (t *tailnet) connect(d *device) (disconnect func()) {
	count := func(step int) {
		t.change(func() {
			d.streams += step
			d.lastSeen = time.Now()
		})
	}
	count(1)
	return func() { time.AfterFunc(reconnectGrace, func() { count(-1) }) }
}
