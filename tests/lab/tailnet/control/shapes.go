package main

import (
	"net/netip"
	"strconv"
	"time"
)

// The API's JSON has every field, also the empty ones, and its ids are strings.

func userJSON(u *user) object {
	if u == nil {
		return nil
	}
	return object{
		"id": strconv.FormatUint(u.id, 10), "name": u.name, "createdAt": u.created.UTC(),
		"displayName": u.displayName, "email": u.email,
		"providerId": "", "provider": "", "profilePicUrl": "",
	}
}

func keyJSON(k *preAuthKey) object {
	return object{
		"id": strconv.FormatUint(k.id, 10), "key": k.masked(), "user": userJSON(k.user), "aclTags": list(k.tags),
		"reusable": k.reusable, "ephemeral": k.ephemeral, "used": k.used,
		"expiration": k.expiration.UTC(), "createdAt": k.created.UTC(),
	}
}

func wholeKeyJSON(k *preAuthKey) object {
	shape := keyJSON(k)
	shape["key"] = k.secret
	return shape
}

func nodeJSON(d *device) object {
	return object{
		"id": strconv.FormatUint(d.id, 10), "name": d.hostname, "givenName": d.givenName,
		"machineKey": d.machine, "nodeKey": d.nodeKey, "discoKey": d.discoKey,
		"ipAddresses": each(d.addresses(), netip.Prefix.Addr),
		"user":        userJSON(d.owner), "tags": list(d.tags),
		"preAuthKey": keyJSON(d.authKey), "registerMethod": "REGISTER_METHOD_AUTH_KEY",
		"online": d.isOnline(), "createdAt": d.created.UTC(), "lastSeen": timeOrNull(d.lastSeen), "expiry": timeOrNull(d.expiry),
		"availableRoutes": list(d.advertised), "approvedRoutes": list(d.approved), "subnetRoutes": []string{},
	}
}

// routingNodeJSON fills in subnetRoutes, which only the list and an approval do.
func (t *tailnet) routingNodeJSON(d *device) object {
	shape := nodeJSON(d)
	shape["subnetRoutes"] = list(t.servedRoutes(d))
	return shape
}

func timeOrNull(moment time.Time) any {
	if moment.IsZero() {
		return nil
	}
	return moment.UTC()
}

// list copies the items into a slice that is never null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }

func each[T, U any](items []T, convert func(T) U) []U {
	converted := []U{}
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
