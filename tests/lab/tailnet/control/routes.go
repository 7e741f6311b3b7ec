package main

import (
	"net/netip"
	"slices"

	"tailscale.com/net/tsaddr"
)

func (d *device) offers(route netip.Prefix) bool {
	return slices.Contains(d.advertised, route) && slices.Contains(d.approved, route)
}

// approve replaces the approved routes. Either exit route stands for both.
func (d *device) approve(routes []netip.Prefix) {
	if slices.ContainsFunc(routes, tsaddr.IsExitRoute) {
		routes = slices.Concat(routes, tsaddr.ExitRoutes())
	}
	d.approved = slices.Compact(slices.SortedFunc(slices.Values(routes), netip.Prefix.Compare))
}

// autoApprove adds the advertised routes that lie within a range of the policy. It removes none.
func (t *tailnet) autoApprove(d *device) {
	for _, route := range d.advertised {
		covers := func(allowed netip.Prefix) bool { return allowed.Bits() <= route.Bits() && allowed.Overlaps(route) }
		if !tsaddr.IsExitRoute(route) && slices.ContainsFunc(t.autoApproved, covers) {
			d.approve(append(d.approved, route))
		}
	}
}

// electRouters gives each route to one online device: the one that has it, or else the oldest.
func (t *tailnet) electRouters() {
	elected := map[netip.Prefix]*device{}
	for _, d := range t.devices {
		for _, route := range d.advertised {
			isCandidate := d.isOnline() && d.offers(route) && !tsaddr.IsExitRoute(route)
			if isCandidate && (elected[route] == nil || t.primaryRouter[route] == d) {
				elected[route] = d
			}
		}
	}
	t.primaryRouter = elected
}

func (t *tailnet) primaryRoutes(d *device) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(d.approved), func(route netip.Prefix) bool { return t.primaryRouter[route] != d })
}

// servedRoutes are those that peers send to the device.
func (t *tailnet) servedRoutes(d *device) []netip.Prefix {
	exits := slices.DeleteFunc(tsaddr.ExitRoutes(), func(route netip.Prefix) bool { return !d.offers(route) })
	return append(t.primaryRoutes(d), exits...)
}
