package cluster

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"strings"
)

func (c Config) tlsConfig() (*tls.Config, error) {
	conf := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.TLS != nil {
		conf = c.TLS.Clone()
	}
	if c.CAFingerprint == "" {
		return conf, nil
	}
	fingerprint, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(c.CAFingerprint), ":", ""))
	if err != nil || len(fingerprint) != sha256.Size {
		return nil, errors.New("ca_fingerprint must be a SHA-256 fingerprint: 64 hex digits, with or without colons")
	}
	conf.InsecureSkipVerify = true // verifyPinned takes over
	conf.VerifyConnection = func(state tls.ConnectionState) error {
		if err := verifyPinned(state.PeerCertificates, fingerprint); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return conf, nil
}

// verifyPinned wants the server's certificate to be the pinned one or to
// descend from it. Finding it in the chain is not enough, as anyone can send
// a public certificate along with their own.
func verifyPinned(chain []*x509.Certificate, fingerprint []byte) error {
	roots, intermediates := x509.NewCertPool(), x509.NewCertPool()
	found := false
	for _, cert := range chain {
		if digest := sha256.Sum256(cert.Raw); bytes.Equal(digest[:], fingerprint) {
			roots.AddCert(cert)
			found = true
		} else {
			intermediates.AddCert(cert)
		}
	}
	if !found {
		return errors.New("no certificate that the server sent has the fingerprint in ca_fingerprint")
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err
}
