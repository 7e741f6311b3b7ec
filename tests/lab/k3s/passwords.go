package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"maps"
	"slices"
	"strings"
)

const passwordsFile = "cred/passwd"

var roleOf = map[string]string{"server": "k3s:server", "node": "k3s:agent"}

func (s *server) choosePasswords() {
	given := s.config.secret("token")
	if given == "" && s.store.mustJoin() {
		fatalf("preparing server: K3S_TOKEN is required to join a cluster")
	}
	s.password = passwordOf(cmp.Or(given, readText(s.path("token")), randomHex(32)))
	s.agentPassword = s.password
	if agentToken := s.config.secret("agent-token"); agentToken != "" {
		s.agentPassword = passwordOf(agentToken)
	}
}

func (s *server) passwords() map[string]string {
	return map[string]string{"server": s.password, "node": s.agentPassword}
}

func (s *server) recordedPasswords() map[string]string {
	passwords := map[string]string{}
	reader := csv.NewReader(strings.NewReader(readText(s.path(passwordsFile))))
	reader.FieldsPerRecord = 4
	for _, record := range must(reader.ReadAll()) {
		passwords[record[1]] = record[0]
	}
	return passwords
}

// recordPasswords leaves an unchanged file alone, because its age is compared at the next start.
func (s *server) recordPasswords(passwords map[string]string) {
	if maps.Equal(passwords, s.recordedPasswords()) {
		return
	}
	var records [][]string
	for _, user := range slices.Sorted(maps.Keys(passwords)) {
		records = append(records, []string{passwords[user], user, user, roleOf[user]})
	}
	var content bytes.Buffer
	check(csv.NewWriter(&content).WriteAll(records))
	writePrivate(s.path(passwordsFile), content.Bytes())
}

func (s *server) agentToken() string {
	return secureToken(s.serverCA().Cert, "node", s.agentPassword)
}

func (s *server) writeServerToken(password string) string {
	return writePrivate(s.path("token"), []byte(secureToken(s.serverCA().Cert, "server", password)+"\n"))
}

func (s *server) writeTokens() {
	tokenFile := s.writeServerToken(s.password)
	replaceWithLink(s.path("node-token"), tokenFile)
	if s.agentPassword == s.password {
		replaceWithLink(s.path("agent-token"), tokenFile)
	} else {
		writePrivate(s.path("agent-token"), []byte(s.agentToken()+"\n"))
	}
	infof("Server node token is available at %s", tokenFile)
}
