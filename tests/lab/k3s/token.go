package main

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
)

type token struct{ caHash, password string }

const malformedServerToken = "failed to normalize server token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>"

var bootstrapTokenShape = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

// parseToken takes a bare password or K10<CA hash>::<user>:<password>. A kubeadm-style token has no
// password: k3s sends it as a bearer token, which only `k3s token create` can make valid.
func parseToken(text string) (token, error) {
	if text == "" {
		return token{}, errors.New("token must not be empty")
	}
	if bootstrapTokenShape.MatchString(text) {
		return token{}, nil
	}
	rest, secure := strings.CutPrefix(text, "K10")
	if !secure {
		return token{password: text}, nil
	}
	hash, credentials, hasHash := strings.Cut(rest, "::")
	if !hasHash {
		hash, credentials = "", rest
	}
	if hash != "" && len(hash) != 64 {
		return token{}, errors.New("invalid token CA hash length")
	}
	if bootstrapTokenShape.MatchString(credentials) {
		return token{caHash: hash}, nil
	}
	_, password, _ := strings.Cut(credentials, ":")
	if password == "" {
		return token{}, errors.New("invalid token format")
	}
	return token{hash, password}, nil
}

func passwordOf(text string) string {
	parsed, err := parseToken(text)
	if err != nil || parsed.password == "" {
		fatalf(malformedServerToken)
	}
	return parsed.password
}

func secureToken(serverCA []byte, user, password string) string {
	return fmt.Sprintf("K10%s::%s:%s", sha256Hex(serverCA), user, password)
}

// connect checks a server's CA against the token. The password is only tried by later requests.
func connect(url, user, tokenText string) (*client, error) {
	parsed, err := parseToken(tokenText)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(url, "https://") {
		return nil, fmt.Errorf("only https:// URLs are supported, invalid scheme: %s", url)
	}
	var serverCA []byte
	unverified := newClient(url, &tls.Config{InsecureSkipVerify: true})
	unverified.transport.Proxy = http.ProxyFromEnvironment
	defer unverified.transport.CloseIdleConnections()
	if err := unverified.get("/cacerts", &serverCA); err != nil {
		return nil, fmt.Errorf("failed to get CA certs: %w", err)
	}
	verified := newClient(url, clientTLS(serverCA))
	verified.transport.Proxy = http.ProxyFromEnvironment
	if err := verified.get("/cacerts", nil); err != nil {
		return nil, fmt.Errorf("CA cert validation failed: %w", err)
	}
	if actual := sha256Hex(serverCA); parsed.caHash == "" {
		warnf("Cluster CA certificate is not trusted by the host CA bundle, but the token does not include " +
			"a CA hash. Use the full token from the server's node-token file to enable Cluster CA validation.")
	} else if actual != parsed.caHash {
		return nil, fmt.Errorf("token CA hash does not match the Cluster CA certificate hash: %s != %s", parsed.caHash, actual)
	}
	verified.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+parsed.password)))
	return verified, nil
}

// connectAsServer is for k3s's subcommands, which default to this host's server and its token.
func connectAsServer(c config, url, tokenText string) *client {
	if tokenText == "" {
		tokenText = strings.TrimSpace(string(must(os.ReadFile(c.dataPath("server", "token")))))
	}
	return must(connect(cmp.Or(url, "https://127.0.0.1:6443"), "server", tokenText))
}
