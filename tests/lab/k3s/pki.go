package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"strconv"
	"time"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// keyPair is a certificate and its key, in PEM.
type keyPair struct{ Cert, Key []byte }

func newAuthority(name string) keyPair {
	return sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: fmt.Sprintf("%s@%d", name, time.Now().Unix())},
		NotAfter:              time.Now().Add(10 * year),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, nil)
}

func (authority keyPair) issueClient(user string, groups ...string) keyPair {
	return authority.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// issueServer's certificates also work for clients, which etcd's peers are too.
func (authority keyPair) issueServer(name string, addresses ...string) keyPair {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, address := range append([]string{"localhost", "127.0.0.1", "::1"}, addresses...) {
		if ip := net.ParseIP(address); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if address != "" {
			template.DNSNames = append(template.DNSNames, address)
		}
	}
	return authority.issue(template)
}

func (authority keyPair) issue(template *x509.Certificate) keyPair {
	template.NotAfter = time.Now().Add(leafLifetime())
	template.KeyUsage = x509.KeyUsageDigitalSignature
	issuer := authority.parsed()
	return sign(template, &issuer)
}

// sign makes a key and its certificate, which is self-signed when there is no issuer.
func sign(template *x509.Certificate, issuer *tls.Certificate) keyPair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.SerialNumber = must(rand.Int(rand.Reader, big.NewInt(1<<62)))
	template.NotBefore = time.Now().Add(-time.Hour)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	cert := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &key.PublicKey, issuer.PrivateKey))
	return keyPair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))}),
	}
}

func (pair keyPair) parsed() tls.Certificate { return must(tls.X509KeyPair(pair.Cert, pair.Key)) }

// save writes STEM.crt and STEM.key, and returns STEM.
func (pair keyPair) save(stem string) string {
	writePrivate(stem+".key", pair.Key)
	writeFile(stem+".crt", pair.Cert, 0o644)
	return stem
}

func loadKeyPair(stem string) keyPair {
	return keyPair{must(os.ReadFile(stem + ".crt")), must(os.ReadFile(stem + ".key"))}
}

// renew saves the pair at STEM and returns STEM. A certificate that is already there stays, if it
// has the same issuer and names and more than 120 days to live.
func (pair keyPair) renew(stem string) string {
	if old, err := tls.LoadX509KeyPair(stem+".crt", stem+".key"); err == nil {
		if purposeOf(old.Leaf) == purposeOf(pair.parsed().Leaf) && time.Until(old.Leaf.NotAfter) > 120*day {
			return stem
		}
	}
	return pair.save(stem)
}

func purposeOf(cert *x509.Certificate) string {
	return fmt.Sprint(cert.AuthorityKeyId, cert.Subject, cert.DNSNames, cert.IPAddresses)
}

// leafLifetime honours the variable that k3s's certificate library reads.
func leafLifetime() time.Duration {
	if days, err := strconv.Atoi(os.Getenv("CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS")); err == nil {
		return time.Duration(days) * day
	}
	return year
}

func poolOf(cert []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	return pool
}

func clientTLS(serverCA []byte, identities ...keyPair) *tls.Config {
	settings := &tls.Config{RootCAs: poolOf(serverCA)}
	for _, identity := range identities {
		settings.Certificates = append(settings.Certificates, identity.parsed())
	}
	return settings
}
