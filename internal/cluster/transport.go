package cluster

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
)

const (
	// connectTimeout leaves time to try a second node within startTimeout.
	connectTimeout = 3 * time.Second
	// idleConnections keeps a connection for each parallel request.
	idleConnections = 256
)

// nodeRouter sends a request to the node that the pool chose. The pool knows
// nodes only by number, because its own handling of a path prefix loses the
// escaping of ids, and so that no error of its can quote a password.
type nodeRouter struct {
	conf  Config
	nodes map[string]*url.URL
	aws   *awsSigner
	http  *http.Transport
}

func newNodeRouter(conf Config, nodes []*url.URL) (*nodeRouter, *elastictransport.Client, error) {
	tlsConf, err := conf.tlsConfig()
	if err != nil {
		return nil, nil, err
	}
	router := &nodeRouter{conf: conf, nodes: map[string]*url.URL{}, http: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     tlsConf,
		TLSHandshakeTimeout: 2 * connectTimeout,
		MaxIdleConnsPerHost: idleConnections,
		IdleConnTimeout:     30 * time.Second, // below the minute after which load balancers hang up
		DisableCompression:  !conf.Compress,
		WriteBufferSize:     64 << 10,
	}}
	if conf.AWS != nil {
		if router.aws, err = newAWSSigner(*conf.AWS, nodes[0].Host); err != nil {
			return nil, nil, err
		}
	}
	numbered := make([]*url.URL, len(nodes))
	for i, node := range nodes {
		numbered[i] = &url.URL{Scheme: "http", Host: strconv.Itoa(i)}
		router.nodes[numbered[i].Host] = node
	}
	pool, err := elastictransport.NewClient(
		elastictransport.WithURLs(numbered...),
		elastictransport.WithTransport(router),
		elastictransport.WithUserAgent("esferry"),
		elastictransport.WithDisableRetry(), // it would repeat any method, with no wait
	)
	return router, pool, err
}

func (r *nodeRouter) RoundTrip(original *http.Request) (*http.Response, error) {
	node := r.nodes[original.URL.Host]
	req := original.Clone(original.Context())
	req.URL = &url.URL{
		Scheme:   node.Scheme,
		Host:     node.Host,
		Path:     node.Path + original.URL.Path,
		RawPath:  node.EscapedPath() + original.URL.EscapedPath(),
		RawQuery: original.URL.RawQuery,
	}
	req.Host = req.Header.Get("Host")
	if r.aws != nil {
		if err := r.aws.sign(req); err != nil {
			return nil, err
		}
	} else if authorization := r.conf.authorization(node); authorization != "" && req.Header.Get("Authorization") == "" {
		req.Header.Set("Authorization", authorization)
	}
	reply, err := r.http.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("%s://%s: %w", node.Scheme, node.Host, err)
	}
	if reply.StatusCode >= http.StatusBadGateway && reply.StatusCode <= http.StatusGatewayTimeout {
		return nil, unavailableError{reply}
	}
	return reply, nil
}

// unavailableError carries a reply past the pool, which avoids a node only after an error.
type unavailableError struct{ reply *http.Response }

func (e unavailableError) Error() string { return e.reply.Status }
