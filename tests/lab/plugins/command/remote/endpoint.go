package remote

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/pulumi/pulumi-go-provider/infer"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Endpoint is one SSH server and the way in. An empty string counts as a given value.
type Endpoint struct {
	Host               *string  `pulumi:"host"`
	Port               *float64 `pulumi:"port,optional"`
	HostKey            *string  `pulumi:"hostKey,optional"`
	User               *string  `pulumi:"user,optional"`
	Password           *string  `pulumi:"password,optional" provider:"secret"`
	PrivateKey         *string  `pulumi:"privateKey,optional" provider:"secret"`
	PrivateKeyPassword *string  `pulumi:"privateKeyPassword,optional" provider:"secret"`
	AgentSocketPath    *string  `pulumi:"agentSocketPath,optional"`
	DialErrorLimit     *int     `pulumi:"dialErrorLimit,optional"`
	PerDialTimeout     *int     `pulumi:"perDialTimeout,optional"`
}

func (e *Endpoint) Annotate(a infer.Annotator) {
	a.SetDefault(&e.Port, 22)
	a.SetDefault(&e.User, "root")
	a.SetDefault(&e.DialErrorLimit, 10)
	a.SetDefault(&e.PerDialTimeout, 15)
}

func (e *Endpoint) address() string {
	return net.JoinHostPort(*e.Host, strconv.Itoa(int(*e.Port)))
}

func (e *Endpoint) clientConfig() (*ssh.ClientConfig, error) {
	config := &ssh.ClientConfig{
		User:            *e.User,
		Timeout:         time.Duration(*e.PerDialTimeout) * time.Second,
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	}
	if e.HostKey != nil {
		pinned, _, _, _, err := ssh.ParseAuthorizedKey([]byte(*e.HostKey))
		if err != nil {
			return nil, fmt.Errorf("failed to parse host key: %w", err)
		}
		config.HostKeyCallback = ssh.FixedHostKey(pinned)
		// For an RSA key this is ssh-rsa, which current servers no longer offer.
		config.HostKeyAlgorithms = []string{pinned.Type()}
	}

	byKey, err := e.keyAuth()
	if err != nil {
		return nil, err
	}
	byAgent, err := e.agentAuth()
	if err != nil {
		return nil, err
	}
	// The client tries each kind of method once, so a refused key hides the agent's keys.
	config.Auth = slices.Concat(byKey, e.passwordAuth(), byAgent)
	return config, nil
}

func (e *Endpoint) keyAuth() ([]ssh.AuthMethod, error) {
	if e.PrivateKey == nil {
		return nil, nil
	}
	parse := ssh.ParsePrivateKey
	if e.PrivateKeyPassword != nil {
		parse = func(pem []byte) (ssh.Signer, error) {
			return ssh.ParsePrivateKeyWithPassphrase(pem, []byte(*e.PrivateKeyPassword))
		}
	}
	key, err := parse([]byte(*e.PrivateKey))
	if err != nil {
		return nil, err
	}
	return []ssh.AuthMethod{ssh.PublicKeys(key)}, nil
}

func (e *Endpoint) passwordAuth() []ssh.AuthMethod {
	if e.Password == nil {
		return nil
	}
	answerAll := func(_, _ string, prompts []string, _ []bool) ([]string, error) {
		return slices.Repeat([]string{*e.Password}, len(prompts)), nil
	}
	return []ssh.AuthMethod{ssh.Password(*e.Password), ssh.KeyboardInteractive(answerAll)}
}

// agentAuth connects at once, so a stale socket fails even when a key would have done.
func (e *Endpoint) agentAuth() ([]ssh.AuthMethod, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if e.AgentSocketPath != nil {
		socket = *e.AgentSocketPath
	} else if socket == "" {
		return nil, nil
	}
	link, err := net.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	return []ssh.AuthMethod{ssh.PublicKeysCallback(agent.NewClient(link).Signers)}, nil
}
