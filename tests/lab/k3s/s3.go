package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bucket holds the etcd-s3-* settings. A snapshot command sends its own to the server.
type bucket struct {
	Endpoint, Name, Folder, Region     string
	AccessKey, SecretKey, SessionToken string
	Proxy, CAFile                      string
	Insecure, SkipVerify               bool
	Timeout                            time.Duration
}

// bucketOf gives nil unless etcd-s3 is on.
func bucketOf(c config) *bucket {
	if !c.enabled("etcd-s3") {
		return nil
	}
	setting := func(name string) string { return c.text("etcd-s3-" + name) }
	if setting("config-secret") != "" || setting("bucket-lookup-type") == "dns" {
		notStoodIn("--etcd-s3-config-secret, or a bucket's own host name")
	}
	return &bucket{
		Endpoint: cmp.Or(setting("endpoint"), "s3.amazonaws.com"), Region: cmp.Or(setting("region"), "us-east-1"),
		Name: setting("bucket"), Folder: setting("folder"),
		AccessKey: setting("access-key"), SecretKey: setting("secret-key"), SessionToken: setting("session-token"),
		Proxy: setting("proxy"), CAFile: setting("endpoint-ca"),
		Insecure: c.enabled("etcd-s3-insecure"), SkipVerify: c.enabled("etcd-s3-skip-ssl-verify"),
		Timeout: must(time.ParseDuration(cmp.Or(setting("timeout"), "5m"))),
	}
}

func (b *bucket) open() (err error) {
	switch {
	case b.Name == "":
		err = errors.New("s3 bucket name was not set")
	case b.AccessKey == "":
		err = errors.New("the lab has no instance roles")
	default:
		if _, err = b.call(http.MethodHead, "", nil, nil, nil); err != nil {
			err = fmt.Errorf("failed to test for existence of bucket %s: %w", b.Name, err)
		}
	}
	if err != nil {
		return fmt.Errorf("failed to initialize S3 client: %w", err)
	}
	return nil
}

func (b *bucket) key(name string) string { return path.Join(b.Folder, name) }

func (b *bucket) upload(file string, metadata map[string]string) error {
	headers := map[string]string{"content-type": "application/octet-stream"}
	if strings.HasSuffix(file, zipSuffix) {
		headers["content-type"] = "application/zip"
	}
	for name, value := range metadata {
		headers["x-amz-meta-"+name] = value
	}
	_, err := b.call(http.MethodPut, b.key(filepath.Base(file)), nil, headers, must(os.ReadFile(file)))
	return err
}

// download returns the path of the copy.
func (b *bucket) download(name, dir string) (string, error) {
	content, err := b.call(http.MethodGet, b.key(name), nil, nil, nil)
	if err != nil {
		return "", err
	}
	return writePrivate(filepath.Join(dir, name), content), nil
}

// snapshots lists the oldest first.
func (b *bucket) snapshots() (snapshots []snapshot, err error) {
	content, err := b.call(http.MethodGet, "", url.Values{"list-type": {"2"}, "prefix": {b.Folder}}, nil, nil)
	var list struct {
		Contents []struct {
			Key          string
			Size         int64
			LastModified time.Time
		}
	}
	if err == nil {
		err = xml.Unmarshal(content, &list)
	}
	for _, one := range list.Contents {
		snapshots = append(snapshots, snapshot{path.Base(one.Key), "s3://" + b.Name + "/" + one.Key, one.Size, one.LastModified})
	}
	return oldestFirst(snapshots), err
}

func (b *bucket) remove(name string) error {
	_, err := b.call(http.MethodDelete, b.key(name), nil, nil, nil)
	return err
}

func (b *bucket) call(method, key string, query url.Values, headers map[string]string, body []byte) ([]byte, error) {
	address := url.URL{Scheme: "https", Host: b.Endpoint, Path: path.Join("/", b.Name, key)}
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	if b.Insecure {
		address.Scheme = "http"
	}
	limit, cancel := context.WithTimeout(context.Background(), b.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(limit, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	b.sign(request, headers, body)
	response, err := b.transport().RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.New(response.Status)
	}
	return io.ReadAll(response.Body)
}

func (b *bucket) transport() *http.Transport {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: b.SkipVerify},
	}
	if b.CAFile != "" {
		transport.TLSClientConfig.RootCAs = poolOf([]byte(readText(b.CAFile)))
	}
	if b.Proxy == "none" {
		transport.Proxy = nil
	} else if b.Proxy != "" {
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(b.Proxy) }
	}
	return transport
}

// sign sets the headers, and AWS's signature of version 4 over them.
func (b *bucket) sign(request *http.Request, given map[string]string, body []byte) {
	now := time.Now().UTC().Format("20060102T150405Z")
	headers := map[string]string{"host": request.Host, "x-amz-date": now, "x-amz-content-sha256": sha256Hex(body)}
	maps.Copy(headers, given)
	if b.SessionToken != "" {
		headers["x-amz-security-token"] = b.SessionToken
	}
	names := slices.Sorted(maps.Keys(headers))
	lines := []string{request.Method, request.URL.EscapedPath(), request.URL.RawQuery}
	for _, name := range names {
		request.Header.Set(name, headers[name])
		lines = append(lines, name+":"+headers[name])
	}
	signed := strings.Join(names, ";")
	canonical := strings.Join(append(lines, "", signed, sha256Hex(body)), "\n")

	scope := now[:8] + "/" + b.Region + "/s3/aws4_request"
	signature := []byte("AWS4" + b.SecretKey)
	for _, part := range append(strings.Split(scope, "/"), "AWS4-HMAC-SHA256\n"+now+"\n"+scope+"\n"+sha256Hex([]byte(canonical))) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(part))
		signature = mac.Sum(nil)
	}
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
		b.AccessKey, scope, signed, hex.EncodeToString(signature)))
}
