package main

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
)

const (
	etcdRoleLabel         = "node-role.kubernetes.io/etcd"
	memberNameAnnotation  = "etcd.k3s.cattle.io/node-name"
	memberIPAnnotation    = "etcd.k3s.cattle.io/node-address"
	removeAnnotation      = "etcd.k3s.cattle.io/remove"
	removedNameAnnotation = "etcd.k3s.cattle.io/removed-node-name"

	promotionInterval = 3 * time.Second
	learnerPatience   = 5 * time.Minute
)

// join adds this server as a learner and returns etcd's initial-cluster list.
func (d *datastore) join(peer *client, self member) string {
	var members []member
	isSelf := func(m member) bool { return m.PeerURLs[0] == self.PeerURLs[0] }

	retry(time.Second, infof, "Waiting for other members to finish joining etcd cluster", func() (err error) {
		members = nil
		if err := peer.get("/db/info", &members); err != nil {
			return err
		}
		for _, m := range members {
			if m.nodeName() == d.node.Name && m.Name != self.Name {
				fatalf("etcd cluster join failed: duplicate node name found, please use a unique name for this node")
			}
		}
		// An earlier start may have got as far as adding the member.
		if slices.ContainsFunc(members, func(m member) bool { return isSelf(m) && m.Name == "" }) {
			return nil
		}
		infof("Adding member %v to etcd cluster %v", self, members)
		err = errors.New("no voting member")
		for _, voter := range slices.Clone(members) {
			if voter.IsLearner || len(voter.ClientURLs) == 0 {
				continue
			}
			members, err = etcdClient{newClient(voter.ClientURLs[0], d.tls)}.addLearner(self.PeerURLs[0])
			if err == nil {
				break
			}
			if strings.Contains(err.Error(), "Peer URLs already exists") {
				fatalf("etcd cluster join failed: %v", err)
			}
		}
		return err
	})

	var entries []string
	for _, m := range members {
		if isSelf(m) {
			m = self
		}
		m.Name = cmp.Or(m.Name, m.ID)
		entries = append(entries, m.String())
	}
	return strings.Join(entries, ",")
}

// manageLearners promotes or evicts learners and reports who votes, while this server leads etcd.
func (s *server) manageLearners() {
	firstSeen := map[string]time.Time{}
	for range time.Tick(promotionInterval) {
		if !s.store.etcd.isLeader() {
			continue
		}
		members, _ := s.store.etcd.members()
		for _, m := range members {
			if !m.IsLearner {
				continue
			}
			firstSeen[m.ID] = cmp.Or(firstSeen[m.ID], time.Now())
			if s.store.etcd.promote(m) == nil {
				infof("Promoted learner %s", m.Name)
			} else if time.Since(firstSeen[m.ID]) > learnerPatience && s.store.etcd.remove(m) == nil {
				warnf("Removed learner %s from etcd cluster", m.Name)
			}
		}
		if len(members) > 0 {
			s.reportVoters(members)
		}
	}
}

func (s *server) reportVoters(members []member) {
	nodes, _ := listNodes(s.api, "?labelSelector="+etcdRoleLabel)
	for _, n := range nodes {
		wanted := condition{"EtcdIsVoter", "False", "NotAMember", "Node is not a member of the etcd cluster"}
		for _, m := range members {
			if m.Name != n.Metadata.Annotations[memberNameAnnotation] {
				continue
			}
			wanted = condition{"EtcdIsVoter", "True", "MemberNotLearner", "Node is a voting member of the etcd cluster"}
			if m.IsLearner {
				wanted = condition{"EtcdIsVoter", "False", "MemberIsLearner", "Node has not been promoted to voting member of the etcd cluster"}
			}
		}
		if !slices.Contains(n.Status.Conditions, wanted) {
			if err := s.api.patch(n.path()+"/status", object{"status": object{"conditions": []condition{wanted}}}); err != nil {
				errorf("Unable to set etcd status condition of %s: %v", n.Metadata.Name, err)
			}
		}
	}
}

// honourRemoval acts on the annotation that asks for a node's member to be removed.
func (s *server) honourRemoval(n node) error {
	annotations := n.Metadata.Annotations
	name := annotations[memberNameAnnotation]
	if annotations[removeAnnotation] != "true" || name == "" {
		return nil
	}
	if removed, done := annotations[removedNameAnnotation]; done && removed != name {
		// The node has joined again as a new member, to which the request does not apply.
		return n.annotate(s.api, object{removeAnnotation: nil, removedNameAnnotation: nil})
	}
	if err := s.removeMember(name); err != nil {
		return err
	}
	return n.annotate(s.api, object{removedNameAnnotation: name, memberNameAnnotation: nil, memberIPAnnotation: nil})
}

var errOwnMember = errors.New("another server must remove this one")

func (s *server) removeMember(name string) error {
	if name == s.store.memberName {
		return errOwnMember
	}
	members, err := s.store.etcd.members()
	for _, m := range members {
		if m.Name == name {
			infof("Removing name=%s id=%s from etcd", name, m.ID)
			return s.store.etcd.remove(m)
		}
	}
	return err
}
