package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

type rotationRequest struct {
	NewToken string `json:"newToken"`
}

func runTokenCommand(subcommand string, args []string) {
	if subcommand != "rotate" {
		notStoodIn("k3s token " + subcommand)
	}
	c, _ := parseCommand("token", args)
	fmt.Println("\033[33mWARNING\033[0m: Recommended to keep a record of the old token. " +
		"If restoring from a snapshot, you must use the token associated with that snapshot.")
	supervisor := connectAsServer(c, c.text("server"), c.text("token"))
	check(supervisor.call(http.MethodPut, "/v1-k3s/token", rotationRequest{c.text("new-token")}, nil))
	// The other members get a moment to store the change.
	time.Sleep(time.Second)
	fmt.Println("Token rotated, restart k3s nodes with new token")
}

func (s *server) handleRotation(w http.ResponseWriter, r *http.Request) {
	var request rotationRequest
	if r.Method != http.MethodPut {
		refuse(w, http.StatusMethodNotAllowed, "method not allowed")
	} else if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
	} else if err := s.rotateToken(cmp.Or(request.NewToken, randomHex(32))); err != nil {
		refuseWithID(w, "token", err)
	}
}

// rotateToken changes this server's files and the datastore. Every running server, this one too,
// goes on admitting the passwords that it started with.
func (s *server) rotateToken(text string) error {
	parsed, err := parseToken(text)
	if err != nil || parsed.password == "" {
		return errors.New(malformedServerToken)
	}
	passwords := s.recordedPasswords()
	old := passwords["server"]
	if old == "" {
		return errors.New("server token not found")
	}
	passwords["server"] = parsed.password
	if passwords["node"] == old && s.config.secret("agent-token") == "" {
		passwords["node"] = parsed.password
	}
	s.recordPasswords(passwords)
	s.writeServerToken(parsed.password)

	if _, err := s.store.etcd.readBootstrap(old); err != nil {
		return err
	}
	if err := s.store.etcd.writeBootstrap(parsed.password, s.bootstrapOnDisk()); err != nil || old == parsed.password {
		return err
	}
	return s.store.etcd.drop(bootstrapKey(old))
}
