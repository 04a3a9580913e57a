package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/eventlog"
)

type endpointKind int

const (
	fileEndpoint endpointKind = iota
	indexEndpoint
	eventsEndpoint
	redisEndpoint
)

// endpoint is a SOURCE or TARGET of the command line.
type endpoint struct {
	kind endpointKind
	text string // as it was typed; a URL may hold a password

	// For an index:
	connection section
	index      string // empty if the URL names none
}

var (
	hasScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)
	// A file could be called that, but none is, and a missing file's name is quoted with any password in it.
	looksLikeServer = regexp.MustCompile(`^(localhost|[^/\\]+:\d+)(/|$)|^[^/\\]+:[^/\\]*@|^(?i:https?|rediss?|esdb|kurrentdb):*/.*@`)
)

func (s side) endpoint(c *cli.Context, text string) (endpoint, error) {
	e, err := s.parseEndpoint(c, text)
	if err != nil {
		return e, fmt.Errorf("the %s: %w", s, err)
	}
	return e, nil
}

func (s side) parseEndpoint(c *cli.Context, text string) (endpoint, error) {
	if eventlog.IsConnectionString(text) {
		return s.eventsEndpoint(c, text)
	}
	scheme := ""
	if match := hasScheme.FindStringSubmatch(text); match != nil {
		scheme = strings.ToLower(match[1])
	}
	switch scheme {
	case "":
		if _, err := os.Stat(text); err != nil && (text == "" || looksLikeServer.MatchString(text)) {
			return endpoint{}, errors.New("give a file, or a server with its scheme, as in http://localhost:9200/INDEX")
		}
		return endpoint{kind: fileEndpoint, text: text}, nil
	case "http", "https":
		return s.indexEndpoint(c, text)
	case "redis", "rediss":
		return s.redisEndpoint(c, text)
	default:
		return endpoint{}, fmt.Errorf("%s:// is not a kind of %s: see esferry copy --help", scheme, s)
	}
}

// indexEndpoint takes the last segment of the path for the index, and the rest for a prefix.
func (s side) indexEndpoint(c *cli.Context, text string) (endpoint, error) {
	address, err := cluster.ParseURL(text)
	if err != nil {
		return endpoint{}, err
	}
	e := endpoint{kind: indexEndpoint, text: text}
	if path := address.EscapedPath(); path != "" {
		last := strings.LastIndexByte(path, '/')
		if e.index, err = url.PathUnescape(path[last+1:]); err != nil {
			return endpoint{}, err
		}
		address.RawPath = path[:last]
		address.Path = strings.TrimSuffix(address.Path, "/"+e.index)
	}
	e.connection, err = s.connection(c, address)
	return e, err
}

// endpoints reads the operands of a command that takes a SOURCE and a TARGET.
func endpoints(c *cli.Context) (from, to endpoint, err error) {
	if c.NArg() != 2 {
		return from, to, fmt.Errorf("%s takes a SOURCE and a TARGET: see esferry %[1]s --help", c.Command.Name)
	}
	if from, err = source.endpoint(c, c.Args().Get(0)); err != nil {
		return from, to, err
	}
	to, err = target.endpoint(c, c.Args().Get(1))
	return from, to, err
}
