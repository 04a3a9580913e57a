package cluster

import (
	"encoding/base64"
	"net/url"
	"strings"
)

// authorization is the Authorization header for one node, or "" for none.
func (c Config) authorization(node *url.URL) string {
	switch {
	case c.APIKey != "":
		key := strings.TrimSpace(c.APIKey)
		if strings.Contains(key, ":") {
			key = base64.StdEncoding.EncodeToString([]byte(key))
		}
		return "ApiKey " + key
	case c.BearerToken != "":
		return "Bearer " + strings.TrimSpace(c.BearerToken)
	case c.Username != "":
		return basic(c.Username, c.Password)
	case node.User != nil:
		password, _ := node.User.Password()
		return basic(node.User.Username(), password)
	}
	return ""
}

func basic(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}

// shortestSecret keeps a header value such as "1" from blanking digits in every error.
const shortestSecret = 5

// scrubber blanks the secrets in a text, for gateways that echo a request in their refusal.
func (c Config) scrubber(nodes []*url.URL) *strings.Replacer {
	_, key, _ := strings.Cut(c.APIKey, ":")
	secrets := []string{c.APIKey, key, c.BearerToken, c.Password}
	for _, node := range nodes {
		password, _ := node.User.Password()
		_, credentials, _ := strings.Cut(c.authorization(node), " ")
		secrets = append(secrets, password, credentials)
	}
	for _, value := range c.Headers {
		secrets = append(secrets, value)
	}
	if c.AWS != nil {
		secrets = append(secrets, c.AWS.Secret, c.AWS.Token)
	}
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "[secret]")
		}
	}
	return strings.NewReplacer(pairs...)
}
