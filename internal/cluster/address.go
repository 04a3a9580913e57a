package cluster

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// ParseURL reads a server's address as people type it: with or without a
// scheme, a path prefix, a trailing slash or credentials. Its errors never
// quote the text, which may hold a password.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		scheme, rest = "", text
	}
	if scheme = strings.ToLower(scheme); hasScheme && scheme != "http" && scheme != "https" {
		return nil, errors.New("the URL must start with http:// or https://")
	}

	// Credentials are cut off by hand, since people do not escape them.
	var user *url.Userinfo
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if strings.Contains(rest[:at], "/") {
			return nil, errors.New("the URL has a / before an @: write a password's / as %2F, and a path's @ as %40")
		}
		name, password, _ := strings.Cut(rest[:at], ":")
		user, rest = url.UserPassword(unescape(name), unescape(password)), rest[at+1:]
	}

	u, err := url.Parse("//" + rest)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("the URL is not of the form https://host:port/prefix")
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the URL must not have a ? or # part")
	}
	u.User, u.Scheme = user, scheme
	if !hasScheme {
		u.Scheme = "https"
		if isLoopback(u.Hostname()) {
			u.Scheme = "http"
		}
	}
	u.RawPath = strings.TrimRight(u.EscapedPath(), "/")
	u.Path = unescape(u.RawPath)
	return u, nil
}

// unescape leaves text with a stray % as it was typed.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// cloudURL decodes an Elastic Cloud id: name:base64(host[:port]$elasticsearch[:port]$kibana).
func cloudURL(id string) (string, error) {
	encoded := strings.TrimSpace(id[strings.LastIndexByte(id, ':')+1:])
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	parts := strings.Split(string(decoded), "$")
	if err != nil || len(parts) < 2 || parts[0] == "" || parts[1] == "" {
		return "", errors.New("cloud_id is not a cloud id: copy it whole from the deployment's page")
	}
	domain, sharedPort, _ := strings.Cut(parts[0], ":")
	name, ownPort, _ := strings.Cut(parts[1], ":")
	address := "https://" + name + "." + domain
	if port := cmp.Or(ownPort, sharedPort); port != "" {
		address += ":" + port
	}
	return address, nil
}

func (c Config) nodes() ([]*url.URL, error) {
	nodes, err := ParseURLs(c.URLs)
	switch {
	case err != nil:
		return nil, fmt.Errorf("urls, %w", err)
	case (len(nodes) > 0) == (c.CloudID != ""):
		return nil, errors.New("set either urls or cloud_id")
	case len(nodes) > 0:
		return nodes, nil
	}
	address, err := cloudURL(c.CloudID)
	if err != nil {
		return nil, err
	}
	return ParseURLs([]string{address})
}

// ParseURLs is ParseURL for lists of addresses with commas between them.
func ParseURLs(lists []string) ([]*url.URL, error) {
	var nodes []*url.URL
	for _, list := range lists {
		for _, text := range splitURLs(list) {
			node, err := ParseURL(text)
			if err != nil {
				return nil, fmt.Errorf("address %d: %w", len(nodes)+1, err)
			}
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

// splitURLs splits at commas, except at those in a password: a comma that an
// @ follows before any next scheme.
func splitURLs(list string) []string {
	var urls []string
	start := 0
	for i := range len(list) + 1 {
		if i < len(list) {
			untilNext, _, _ := strings.Cut(list[i:], "://")
			if list[i] != ',' || (strings.Contains(untilNext, "@") && !strings.Contains(list[start:i], "@")) {
				continue
			}
		}
		if text := strings.TrimSpace(list[start:i]); text != "" {
			urls = append(urls, text)
		}
		start = i + 1
	}
	return urls
}

// Path joins segments into a request path, escaping each so that it stays
// one segment whatever it holds.
func Path(segments ...string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + escape(segment))
	}
	return path.String()
}

// escape makes text safe as one path segment or one query value.
func escape(text string) string {
	if text == "." || text == ".." {
		return strings.Repeat("%2E", len(text))
	}
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}
