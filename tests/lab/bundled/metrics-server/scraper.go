package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	accountDir    = "/var/run/secrets/kubernetes.io/serviceaccount"
	scrapeTimeout = 10 * time.Second
)

type node struct {
	Metadata struct{ Name string }
	Status   struct {
		Addresses       []struct{ Type, Address string }
		DaemonEndpoints struct{ KubeletEndpoint struct{ Port int } }
	}
}

// scraper asks the API and the kubelets as the pod's service account.
type scraper struct {
	client       *http.Client
	addressTypes []string
}

func newScraper(addressTypes []string) scraper {
	authority, err := os.ReadFile(accountDir + "/ca.crt")
	if err != nil {
		log.Fatal(err)
	}
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AppendCertsFromPEM(authority)
	// A connection that was kept would outlive a change to a firewall.
	transport := &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}
	return scraper{&http.Client{Transport: transport, Timeout: scrapeTimeout}, addressTypes}
}

// scrapeAny says whether at least one kubelet answers.
func (s scraper) scrapeAny() (bool, error) {
	api := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	content, err := s.get(api, "/api/v1/nodes")
	if err != nil {
		return false, err
	}
	var nodes struct{ Items []node }
	if err := json.Unmarshal(content, &nodes); err != nil {
		return false, err
	}
	answered := make(chan bool, len(nodes.Items))
	for _, n := range nodes.Items {
		go func() {
			err := s.scrape(n)
			if err != nil {
				log.Printf("Failed to scrape node %s: %v", n.Metadata.Name, err)
			}
			answered <- err == nil
		}()
	}
	for range nodes.Items {
		if <-answered {
			return true, nil
		}
	}
	return false, nil
}

// scrape tries only the most preferred address that the node has.
func (s scraper) scrape(n node) error {
	port := strconv.Itoa(n.Status.DaemonEndpoints.KubeletEndpoint.Port)
	for _, wanted := range s.addressTypes {
		for _, address := range n.Status.Addresses {
			if address.Type == wanted {
				_, err := s.get(net.JoinHostPort(address.Address, port), "/metrics/resource")
				return err
			}
		}
	}
	return fmt.Errorf("no address matched types %v", s.addressTypes)
}

func (s scraper) get(host, path string) ([]byte, error) {
	token, err := os.ReadFile(accountDir + "/token")
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(http.MethodGet, "https://"+host+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", request.URL, response.Status)
	}
	return io.ReadAll(response.Body)
}
