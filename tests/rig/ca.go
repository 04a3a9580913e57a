package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// CA is a certificate authority that no machine trusts, with one certificate
// for servers on loopback and one for clients. The files are PEM.
type CA struct {
	File                          string // the authority's own certificate
	Fingerprint                   string // its SHA-256, in hex
	ServerCertFile, ServerKeyFile string
	ClientCertFile, ClientKeyFile string
	Pool                          *x509.CertPool

	server tls.Certificate
}

// NewCA generates an authority.
func NewCA(t testing.TB) *CA {
	t.Helper()
	root := issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "esferry test CA"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	server := issue(t, &root, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "server"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	user := issue(t, &root, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "client"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})

	fingerprint := sha256.Sum256(root.Leaf.Raw)
	ca := &CA{Fingerprint: hex.EncodeToString(fingerprint[:]), Pool: x509.NewCertPool(), server: server}
	ca.Pool.AddCert(root.Leaf)
	// Elasticsearch sends its authority along, which is what a fingerprint pins.
	ca.server.Certificate = append(ca.server.Certificate, root.Leaf.Raw)
	ca.File, _ = writePEM(t, root)
	ca.ServerCertFile, ca.ServerKeyFile = writePEM(t, server)
	ca.ClientCertFile, ca.ClientKeyFile = writePEM(t, user)
	return ca
}

func (ca *CA) serverConfig(clientCerts bool) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{ca.server}}
	if clientCerts {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool
	}
	return config
}

// issue signs template with issuer or, with none, with its own new key.
func issue(t testing.TB, issuer *tls.Certificate, template *x509.Certificate) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	check(t, err)
	leaf, err := x509.ParseCertificate(der)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func writePEM(t testing.TB, certificate tls.Certificate) (certFile, keyFile string) {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	check(t, err)
	return WriteFile(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw}))),
		WriteFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}
