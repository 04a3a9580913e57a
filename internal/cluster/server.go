package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/retry"
)

// Flavor is the product that a cluster runs.
type Flavor string

// The flavors.
const (
	Elasticsearch Flavor = "elasticsearch"
	OpenSearch    Flavor = "opensearch"
)

// Server is what a cluster says of itself.
type Server struct {
	Flavor Flavor
	// Major and Minor are zero where the version is hidden or means nothing.
	Major, Minor int
	Serverless   bool
	OSS          bool   // an Elasticsearch build without X-Pack
	ClusterUUID  string // empty where it is hidden
}

// AtLeast reports whether the server is of this flavor and at least this
// version. A server that hides its version counts as recent.
func (s Server) AtLeast(flavor Flavor, major, minor int) bool {
	return s.Flavor == flavor && (s.Major == 0 || s.Major > major || (s.Major == major && s.Minor >= minor))
}

func (s Server) String() string {
	name := "Elasticsearch"
	if s.Flavor == OpenSearch {
		name = "OpenSearch"
	}
	switch {
	case s.Serverless:
		return name + " Serverless"
	case s.Major == 0:
		return name
	}
	return fmt.Sprintf("%s %d.%d", name, s.Major, s.Minor)
}

// At the start, a cluster that does not answer is more likely mistyped than down.
const (
	startBudget  = 4 * time.Second
	startTimeout = 8 * time.Second
)

// Server asks the cluster what it is, the first time that it is called. Call
// it before any other request: it gives up on a silent cluster within seconds.
func (c *Client) Server(ctx context.Context) (Server, error) {
	c.detecting.Lock()
	defer c.detecting.Unlock()
	if c.server == nil {
		server, err := c.detect(ctx)
		if err != nil {
			return Server{}, fmt.Errorf("cannot connect to %v: %w", c, err)
		}
		c.server = &server
	}
	return *c.server, nil
}

func (c *Client) detect(ctx context.Context) (Server, error) {
	if aws := c.router.aws; aws != nil && aws.service == serverlessService {
		return Server{Flavor: OpenSearch, Serverless: true}, nil // it has no GET /
	}
	reply, err := c.firstContact(ctx)
	refused := reply.Status/100 == 4 && !retry.IsTransient(err)
	switch {
	case refused && c.conf.Flavor != "":
		return Server{Flavor: c.conf.Flavor}, nil
	case refused && reply.Status != http.StatusUnauthorized:
		return Server{}, fmt.Errorf("%w; if the address is right and only GET / is refused, set flavor to elasticsearch or opensearch", err)
	case err != nil:
		return Server{}, err
	}
	server, recognised := parseServer(reply.Body)
	switch {
	case c.conf.Flavor != "" && c.conf.Flavor != server.Flavor:
		return Server{Flavor: c.conf.Flavor, ClusterUUID: server.ClusterUUID}, nil
	case !recognised:
		return Server{}, errors.New("the reply to GET / is not that of Elasticsearch or OpenSearch: check the address, whose path must not name an index, or set flavor")
	case server.Flavor == Elasticsearch && !server.AtLeast(Elasticsearch, 7, 0):
		return Server{}, fmt.Errorf("%v is too old: esferry needs Elasticsearch 7.10 or later, or OpenSearch", server)
	}
	return server, nil
}

func (c *Client) firstContact(ctx context.Context) (reply Response, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("no reply within %v", startTimeout))
	defer cancel()
	req := Request{Method: http.MethodGet, Path: "/"}
	err = retry.Policy{Initial: 20 * time.Millisecond, Max: time.Second, Budget: startBudget}.Do(ctx, func() (err error) {
		// One node that hangs must not use up the time of the others.
		attempt, cancel := context.WithTimeout(ctx, max(startTimeout/time.Duration(len(c.router.nodes)), connectTimeout))
		defer cancel()
		reply, err = c.Send(attempt, req)
		// Half of the reply may name a version and not the product.
		if err == nil && gjson.ParseBytes(reply.Body).IsObject() && !gjson.ValidBytes(reply.Body) {
			return Garbled(req, errors.New("it is not whole"))
		}
		return err
	})
	if ClassOf(err) == Lost && StatusOf(err) == 0 && c.router.nodes["0"].Scheme == "http" {
		err = fmt.Errorf("%w (if the server uses TLS, start its URL with https://)", err)
	}
	return reply, err
}

func parseServer(info []byte) (server Server, recognised bool) {
	version := gjson.GetBytes(info, "version")
	if _, err := fmt.Sscanf(version.Get("number").Str, "%d.%d", &server.Major, &server.Minor); err != nil {
		return Server{}, false
	}
	if uuid := gjson.GetBytes(info, "cluster_uuid").Str; uuid != "_na_" {
		server.ClusterUUID = uuid
	}
	build := version.Get("build_flavor").Str
	switch {
	case version.Get("distribution").Str == "opensearch":
		server.Flavor = OpenSearch
	case build == "" && version.Get("number").Str == "7.10.2":
		// OpenSearch 1 or 2, posing as Elasticsearch for old clients.
		server.Flavor, server.Major, server.Minor = OpenSearch, 0, 0
	case build == "serverless":
		server.Flavor, server.Serverless, server.Major, server.Minor = Elasticsearch, true, 0, 0
	default:
		server.Flavor, server.OSS = Elasticsearch, build == "oss"
	}
	return server, true
}
