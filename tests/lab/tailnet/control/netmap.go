package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"time"

	"tailscale.com/tailcfg"
	"tailscale.com/util/must"
	"tailscale.com/util/zstdframe"
)

const lengthPrefixSize = 4

// serveMap takes a device's report of itself, or streams its network map.
func (s session) serveMap(ctx context.Context, w http.ResponseWriter, request tailcfg.MapRequest) {
	var self *device
	s.read(func() { self = s.deviceWithKey(request.NodeKey) })
	if self == nil || self.machine != s.machine {
		http.Error(w, "node not found", http.StatusNotFound)
		return
	}
	if !request.Stream {
		s.forward(ctx, httptest.NewRecorder(), "/machine/map", request)
		s.change(func() {
			node := s.control.Node(request.NodeKey)
			self.discoKey = node.DiscoKey
			s.takeReport(self, node.Hostinfo)
		})
		return
	}

	disconnect := s.connect(self)
	defer disconnect()
	ctx, end := context.WithCancel(ctx)
	defer end()
	stream := &mapStream{ResponseWriter: w, tailnet: s.tailnet, compressed: request.Compress != "", end: end}
	request.Compress = ""
	s.forward(ctx, stream, "/machine/map", request)
}

// mapStream puts the tailnet's records into each map that the test server writes.
type mapStream struct {
	http.ResponseWriter
	*tailnet
	compressed bool
	end        func()
	message    bytes.Buffer
	sentPeers  []tailcfg.NodeID
}

func (m *mapStream) Write(part []byte) (int, error) { return m.message.Write(part) }

// Flush is called at the end of each message.
func (m *mapStream) Flush() {
	var netmap tailcfg.MapResponse
	must.Do(json.Unmarshal(m.message.Bytes()[lengthPrefixSize:], &netmap))
	m.message.Reset()
	if !netmap.KeepAlive {
		m.read(func() { m.amend(&netmap) })
	}
	body := must.Get(json.Marshal(netmap))
	if m.compressed {
		body = zstdframe.AppendEncode(nil, body, zstdframe.FastestCompression)
	}
	m.ResponseWriter.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...))
	m.ResponseWriter.(http.Flusher).Flush()
}

func (m *mapStream) amend(netmap *tailcfg.MapResponse) {
	if !m.describe(netmap.Node) {
		*netmap = tailcfg.MapResponse{PeersRemoved: m.sentPeers}
		m.end()
		return
	}
	netmap.Peers = slices.DeleteFunc(netmap.Peers, func(peer *tailcfg.Node) bool { return !m.describe(peer) })
	slices.SortFunc(netmap.Peers, func(a, b *tailcfg.Node) int { return cmp.Compare(a.ID, b.ID) })
	// To a device, an empty list of peers means that none has changed.
	if len(netmap.Peers) == 0 {
		netmap.PeersRemoved = m.sentPeers
	}
	m.sentPeers = nil
	for _, peer := range netmap.Peers {
		m.sentPeers = append(m.sentPeers, peer.ID)
	}

	netmap.Domain, netmap.ControlTime, netmap.UserProfiles = *hostname, new(time.Now()), nil
	for _, owner := range slices.Concat(m.users, []*user{taggedDevices}) {
		profile := tailcfg.UserProfile{ID: tailcfg.UserID(owner.id), LoginName: owner.name, DisplayName: owner.name}
		netmap.UserProfiles = append(netmap.UserProfiles, profile)
	}
}

// describe fills in a node from its device, and reports whether it has one.
func (t *tailnet) describe(node *tailcfg.Node) bool {
	d := t.deviceWithKey(node.Key)
	if d == nil {
		return false
	}
	node.ID, node.StableID = tailcfg.NodeID(d.id), tailcfg.StableNodeID(strconv.FormatUint(d.id, 10))
	node.Name = d.givenName + "." + baseDomain + "."
	node.User, node.Tags = tailcfg.UserID(d.owner.id), d.tags
	node.Addresses = d.addresses()
	node.AllowedIPs = append(d.addresses(), t.servedRoutes(d)...)
	node.PrimaryRoutes = t.primaryRoutes(d)
	node.Created, node.Online = d.created, new(d.isOnline())
	if !d.isOnline() {
		node.LastSeen = new(d.lastSeen)
	}
	node.KeyExpiry, node.Expired, node.MachineAuthorized = d.expiry, d.isExpired(), !d.isExpired()
	return true
}
