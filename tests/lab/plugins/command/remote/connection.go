package remote

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	provider "github.com/pulumi/pulumi-go-provider"
	"golang.org/x/crypto/ssh"
)

// Connection is a server, perhaps behind one proxy that inherits nothing from it.
type Connection struct {
	Endpoint
	Proxy *Endpoint `pulumi:"proxy,optional"`
}

func (c *Connection) open(ctx context.Context) (*ssh.Client, error) {
	config, err := c.clientConfig()
	if err != nil {
		return nil, err
	}
	if c.Proxy == nil {
		return c.dial(ctx, "Dial", config)
	}
	client, err := c.dialThroughProxy(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	return client, nil
}

func (e *Endpoint) dial(ctx context.Context, step string, config *ssh.ClientConfig) (*ssh.Client, error) {
	return persist(ctx, step, *e.DialErrorLimit, func() (*ssh.Client, error) {
		return ssh.Dial("tcp", e.address(), config)
	})
}

func (c *Connection) dialThroughProxy(ctx context.Context, config *ssh.ClientConfig) (*ssh.Client, error) {
	proxyConfig, err := c.Proxy.clientConfig()
	if err != nil {
		return nil, err
	}
	proxy, err := c.Proxy.dial(ctx, "Dial proxy", proxyConfig)
	if err != nil {
		return nil, err
	}
	tunnel, err := persist(ctx, "Dial from proxy", *c.DialErrorLimit, func() (net.Conn, error) {
		return proxy.Dial("tcp", c.address())
	})
	if err != nil {
		return nil, err
	}
	// A failed handshake closes the tunnel, so, as in the original, its retries cannot succeed.
	return persist(ctx, "Dial", *c.DialErrorLimit, func() (*ssh.Client, error) {
		link, channels, requests, err := ssh.NewClientConn(tunnel, c.address(), config)
		if err != nil {
			return nil, err
		}
		return ssh.NewClient(link, channels, requests), nil
	})
}

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
)

// persist repeats attempt after any error, up to retries times; a negative count has no end.
func persist[T any](ctx context.Context, step string, retries int, attempt func() (T, error)) (T, error) {
	shownLimit := strconv.Itoa(retries)
	if retries == -1 {
		shownLimit = "inf"
	}
	pause := firstPause
	for retried := 0; ; retried++ {
		result, err := attempt()
		if err == nil {
			return result, nil
		}
		if retried == retries {
			return result, fmt.Errorf("after %d failed attempts: %w", retries, err)
		}
		provider.GetLogger(ctx).InfoStatusf("%s %d/%s failed: retrying", step, retried+1, shownLimit)

		select {
		case <-ctx.Done():
			return result, ctx.Err()
		case <-time.After(pause):
			pause = min(pause*3/2, longestPause)
		}
	}
}
