package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// api has the calls of Headscale 0.29 that concern users, pre-auth keys and nodes.
func (t *tailnet) api() http.Handler {
	return t.gateway(map[string]methods{
		"/api/v1/user":                     {"GET": t.listUsers, "POST": t.createUser},
		"/api/v1/preauthkey":               {"GET": t.listKeys, "POST": t.createKey},
		"/api/v1/node":                     {"GET": t.listNodes},
		"/api/v1/node/{id}":                {"GET": t.onNode(t.getNode, unknownNode), "DELETE": t.onNode(t.deleteNode, unknownNode)},
		"/api/v1/node/{id}/approve_routes": {"POST": t.onNode(t.approveRoutes, unknownRouter)},
		"/api/v1/node/{id}/expire":         {"POST": t.onNode(t.expireNode, notInStore)},
	})
}

func (t *tailnet) requireAPIKey(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+t.apiKey {
			next.ServeHTTP(w, r)
			return
		}
		log.Printf("%s %s %d", r.Method, r.URL, http.StatusUnauthorized)
		w.WriteHeader(http.StatusUnauthorized)
		io.WriteString(w, "Unauthorized")
	})
}

var errUnknownUser = errors.New("user not found")

func (t *tailnet) userNamed(name string) *user {
	return find(t.users, func(u *user) bool { return u.name == name })
}

func (t *tailnet) listUsers(r *http.Request) (object, error) {
	id, err := readQuery(r, "id", parseID)
	name, email := r.URL.Query().Get("name"), r.URL.Query().Get("email")
	users := slices.DeleteFunc(slices.Clone(t.users), func(u *user) bool {
		switch {
		case name != "":
			return u.name != name
		case email != "":
			return u.email != email
		}
		return id != 0 && u.id != id
	})
	return object{"users": each(users, userJSON)}, err
}

// createUser takes any name, as Headscale's does.
func (t *tailnet) createUser(r *http.Request) (object, error) {
	u := &user{id: uint64(len(t.users) + 1), created: time.Now()}
	if err := readBody(r, object{"name": &u.name, "displayName": &u.displayName, "email": &u.email}); err != nil {
		return nil, err
	}
	if t.userNamed(u.name) != nil {
		return nil, internal("creating user: creating user: constraint failed: UNIQUE constraint failed: users.name (2067)")
	}
	t.users = append(t.users, u)
	return object{"user": userJSON(u)}, nil
}

func (t *tailnet) listKeys(*http.Request) (object, error) {
	return object{"preAuthKeys": each(t.keys, keyJSON)}, nil
}

func (t *tailnet) createKey(r *http.Request) (object, error) {
	k := &preAuthKey{id: uint64(len(t.keys) + 1), secret: newSecret(authKeyKind), created: time.Now()}
	var userID numericID
	fields := object{"user": &userID, "reusable": &k.reusable, "ephemeral": &k.ephemeral, "expiration": &k.expiration, "aclTags": &k.tags}
	if err := readBody(r, fields); err != nil {
		return nil, err
	}
	for _, tag := range k.tags {
		if err := checkTag(tag); err != nil {
			return nil, err
		}
	}
	k.tags = slices.Compact(slices.Sorted(slices.Values(k.tags)))
	k.user = find(t.users, func(u *user) bool { return u.id == uint64(userID) })
	switch {
	case userID != 0 && k.user == nil:
		return nil, errUnknownUser
	case k.owner() == nil:
		return nil, errors.New("auth-key must be either tagged or owned by user")
	}
	t.keys = append(t.keys, k)
	return object{"preAuthKey": wholeKeyJSON(k)}, nil
}

func checkTag(tag string) error {
	switch {
	case !strings.HasPrefix(tag, "tag:"):
		return invalidArgument("tag must start with the string 'tag:'")
	case tag != strings.ToLower(tag):
		return invalidArgument("tag should be lowercase")
	case len(strings.Fields(tag)) > 1:
		return invalidArgument("tags must not contain spaces")
	}
	return nil
}

func (t *tailnet) listNodes(r *http.Request) (object, error) {
	devices := slices.Clone(t.devices)
	if name := r.URL.Query().Get("user"); name != "" {
		owner := t.userNamed(name)
		if owner == nil {
			return nil, errUnknownUser
		}
		devices = slices.DeleteFunc(devices, func(d *device) bool { return d.owner != owner })
	}
	return object{"nodes": each(devices, t.routingNodeJSON)}, nil
}

// Headscale has three answers to an unknown node: 404, 400 and 500.
func unknownNode(uint64) error      { return notFound("node not found") }
func unknownRouter(id uint64) error { return invalidArgument("%v", notInStore(id)) }
func notInStore(id uint64) error    { return fmt.Errorf("node no longer exists in NodeStore: %d", id) }

func (t *tailnet) onNode(run func(*http.Request, *device) (object, error), unknown func(uint64) error) call {
	return func(r *http.Request) (object, error) {
		id, err := parseID(r.PathValue("id"))
		if err != nil {
			return nil, invalidArgument("type mismatch, parameter: node_id, error: %v", err)
		}
		if d := t.deviceWithID(id); d != nil {
			return run(r, d)
		}
		return nil, unknown(id)
	}
}

func (t *tailnet) getNode(_ *http.Request, d *device) (object, error) {
	return object{"node": nodeJSON(d)}, nil
}

func (t *tailnet) deleteNode(_ *http.Request, d *device) (object, error) {
	t.removeDevice(d)
	return object{}, nil
}

func (t *tailnet) approveRoutes(r *http.Request, d *device) (object, error) {
	routes, err := readRoutes(r)
	if err != nil {
		return nil, err
	}
	d.approve(routes)
	t.electRouters()
	return object{"node": t.routingNodeJSON(d)}, nil
}

func readRoutes(r *http.Request) (routes []netip.Prefix, err error) {
	var given []string
	if err := readBody(r, object{"routes": &given}); err != nil {
		return nil, err
	}
	for _, text := range given {
		route, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("parsing route: %w", err)
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// expireNode reads only the query. So `disableExpiry` in a body expires the node at once.
func (t *tailnet) expireNode(r *http.Request, d *device) (object, error) {
	isDisabled, err := readQuery(r, "disableExpiry", strconv.ParseBool)
	if err != nil {
		return nil, err
	}
	expiry, err := readQuery(r, "expiry", func(text string) (time.Time, error) { return time.Parse(time.RFC3339Nano, text) })
	switch {
	case err != nil:
		return nil, err
	case isDisabled && !expiry.IsZero():
		return nil, invalidArgument("cannot set both disable_expiry and expiry")
	case !isDisabled && expiry.IsZero():
		expiry = time.Now()
	}
	d.expiry = expiry
	return object{"node": nodeJSON(d)}, nil
}
