package main

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// client speaks JSON to Kubernetes, to etcd's gateway and to another k3s.
type client struct {
	url       string
	transport *http.Transport
	header    http.Header
}

// applyPatch makes a patch a server-side apply.
type applyPatch object

type statusError struct {
	url  string
	code int
	body string
}

func (e *statusError) Error() string {
	if e.code == http.StatusUnauthorized {
		return "not authorized"
	}
	var status struct{ Message string }
	if json.Unmarshal([]byte(e.body), &status) == nil && status.Message != "" {
		return status.Message
	}
	return fmt.Sprintf("%s: %d %s", e.url, e.code, http.StatusText(e.code))
}

func hasStatus(err error, code int) bool {
	var status *statusError
	return errors.As(err, &status) && status.code == code
}

// ignoring treats one HTTP status, such as "already exists", as success.
func ignoring(code int, err error) error {
	if hasStatus(err, code) {
		return nil
	}
	return err
}

func newClient(url string, settings *tls.Config) *client {
	transport := &http.Transport{TLSClientConfig: settings, IdleConnTimeout: 30 * time.Second}
	return &client{strings.TrimSuffix(url, "/"), transport, http.Header{}}
}

func (c *client) get(path string, result any) error { return c.call(http.MethodGet, path, nil, result) }

func (c *client) post(path string, body, result any) error {
	return c.call(http.MethodPost, path, body, result)
}

func (c *client) patch(path string, body any) error { return c.call(http.MethodPatch, path, body, nil) }

func (c *client) delete(path string) error {
	return ignoring(http.StatusNotFound, c.call(http.MethodDelete, path, nil, nil))
}

// call decodes the answer into result, or copies it there if result is a *[]byte.
func (c *client) call(method, path string, body, result any) error {
	response, err := c.send(method, path, body, 15*time.Second)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return &statusError{c.url + path, response.StatusCode, string(content)}
	}
	switch result := result.(type) {
	case nil:
		return nil
	case *[]byte:
		*result = content
		return nil
	default:
		return json.Unmarshal(content, result)
	}
}

func (c *client) send(method, path string, body any, limit time.Duration) (*http.Response, error) {
	var content []byte
	if body != nil {
		content = must(json.Marshal(body))
	}
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	if _, isApply := body.(applyPatch); isApply {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	} else if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	return (&http.Client{Transport: c.transport, Timeout: limit}).Do(request)
}
