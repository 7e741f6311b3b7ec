package main

import (
	"fmt"
	"strings"
)

// etcdClient uses the JSON gateway of etcd's gRPC API, in which 64-bit numbers are strings.
type etcdClient struct{ *client }

type member struct {
	ID         string
	Name       string
	PeerURLs   []string
	ClientURLs []string
	IsLearner  bool
}

// nodeName drops the "-<8 hex>" that ends a member's name.
func (m member) nodeName() string { return m.Name[:max(0, strings.LastIndex(m.Name, "-"))] }

func (m member) String() string { return fmt.Sprintf("%s=%s", m.Name, m.PeerURLs[0]) }

func (e etcdClient) members() ([]member, error) {
	var list struct{ Members []member }
	err := e.post("/v3/cluster/member/list", object{}, &list)
	return list.Members, err
}

func (e etcdClient) addLearner(peerURL string) ([]member, error) {
	var list struct{ Members []member }
	err := e.post("/v3/cluster/member/add", object{"peerURLs": []string{peerURL}, "isLearner": true}, &list)
	return list.Members, err
}

func (e etcdClient) promote(m member) error {
	return e.post("/v3/cluster/member/promote", object{"ID": m.ID}, nil)
}

func (e etcdClient) remove(m member) error {
	return e.post("/v3/cluster/member/remove", object{"ID": m.ID}, nil)
}

func (e etcdClient) move(m member, peerURL string) error {
	return e.post("/v3/cluster/member/update", object{"ID": m.ID, "peerURLs": []string{peerURL}}, nil)
}

func (e etcdClient) isLeader() bool {
	var status struct {
		Header struct {
			MemberID string `json:"member_id"`
		}
		Leader string
	}
	return e.post("/v3/maintenance/status", object{}, &status) == nil && status.Leader == status.Header.MemberID
}

// checkQuorum also needs this member to be a voter.
func (e etcdClient) checkQuorum() error {
	return e.post("/v3/kv/range", object{"key": []byte("health")}, nil)
}

// valuesIn reads this member's own copy, so it needs no quorum.
func (e etcdClient) valuesIn(folder string) (map[string][]byte, error) {
	var result struct{ Kvs []struct{ Key, Value []byte } }
	// "0" is the character after "/".
	err := e.post("/v3/kv/range", object{"key": []byte(folder + "/"), "range_end": []byte(folder + "0"), "serializable": true}, &result)
	values := map[string][]byte{}
	for _, pair := range result.Kvs {
		values[string(pair.Key)] = pair.Value
	}
	return values, err
}

func (e etcdClient) put(key string, value []byte) error {
	return e.post("/v3/kv/put", object{"key": []byte(key), "value": value}, nil)
}

func (e etcdClient) drop(key string) error {
	return e.post("/v3/kv/deleterange", object{"key": []byte(key)}, nil)
}
