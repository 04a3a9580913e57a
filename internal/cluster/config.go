// Package cluster is the connection to Elasticsearch or OpenSearch: addresses,
// authentication, detection, error classes, and what differs between the two.
package cluster

import (
	"crypto/tls"
	"time"

	"github.com/esferry/esferry/internal/retry"
)

// DefaultTimeout outlasts the minute for which a server waits for a missing shard.
const DefaultTimeout = 2 * time.Minute

// Config says how to reach a cluster.
type Config struct {
	URLs    []string // as people type them; one entry may hold several, with commas
	CloudID string   // in place of URLs

	// The first of these that is set is used, and otherwise a URL's own credentials.
	AWS                *AWS
	APIKey             string // id:key, or its base64 form
	BearerToken        string
	Username, Password string

	TLS           *tls.Config
	CAFingerprint string // SHA-256 of a certificate to trust, in hex

	Headers  map[string]string
	Flavor   Flavor // empty to detect it
	Compress bool
	Timeout  time.Duration // for one attempt; zero means none
	Retry    retry.Policy
	// Meter, if set, hears of each attempt. Sizes are those before compression.
	Meter func(api string, took time.Duration, sent, received int)
}
