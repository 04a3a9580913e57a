package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/net/http/httpguts"

	"github.com/esferry/esferry/internal/rawjson"
	"github.com/esferry/esferry/internal/retry"
)

// The content types of request bodies.
const (
	JSON   = "application/json"
	NDJSON = "application/x-ndjson"
)

// Client sends requests to one cluster. It is safe for concurrent use.
type Client struct {
	// OnClose, if set before the client is used, is called by Close.
	OnClose func()

	conf    Config
	address string
	header  http.Header
	router  *nodeRouter
	pool    *elastictransport.Client
	scrub   *strings.Replacer

	userProbe userProbe

	detecting sync.Mutex
	server    *Server // guarded by detecting

	hadOutage atomic.Bool // a node may have been restarted since
	provedOld atomic.Bool // the server hides its version, and has refused what recent ones know
}

// New checks conf and returns a client. It sends nothing.
func New(conf Config) (*Client, error) {
	nodes, err := conf.nodes()
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, value := range conf.Headers {
		if !httpguts.ValidHeaderFieldName(name) { // not quoted, as a mistyped header has its value there
			return nil, errors.New("headers: a name has a character that no header's name may hold")
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("headers: %q has a character that no header may hold", name)
		}
		if earlier := header.Get(name); earlier != "" && earlier != value {
			return nil, fmt.Errorf("headers: %q is given twice: write its values as one, with commas between", name)
		}
		header.Set(name, value)
	}
	header.Set("Accept", cmp.Or(header.Get("Accept"), JSON))
	if !httpguts.ValidHeaderFieldValue(conf.authorization(nodes[0])) {
		return nil, errors.New("the API key or bearer token has a character that no header may hold")
	}
	router, pool, err := newNodeRouter(conf, nodes)
	if err != nil {
		return nil, err
	}
	return &Client{
		conf:    conf,
		address: nodes[0].Scheme + "://" + nodes[0].Host + nodes[0].EscapedPath(),
		header:  header,
		router:  router,
		pool:    pool,
		scrub:   conf.scrubber(nodes),
	}, nil
}

// String is the first node's address, without credentials.
func (c *Client) String() string { return c.address }

// Retry is the policy under which Do repeats requests, for callers that judge
// a reply themselves and so loop around Send.
func (c *Client) Retry() retry.Policy { return c.conf.Retry }

// Close drops the client's connections.
func (c *Client) Close() {
	if c.OnClose != nil {
		c.OnClose()
	}
	_ = c.pool.Close(context.Background()) // fails only when already closed
	c.router.http.CloseIdleConnections()
}

// Request is one call to the cluster.
type Request struct {
	Method      string
	Path        string // escaped, as Path returns it
	Query       url.Values
	Header      http.Header
	Body        []byte
	ContentType string // JSON if empty
	// Once forbids Do to repeat the request after an attempt that may have been applied.
	Once bool
	// MaxReply, if above zero, gives up on a longer reply with ErrReplyTooLong.
	MaxReply int64

	forOldest *Request // see Server.Adapt
}

// ErrReplyTooLong is the error for a reply of more than Request.MaxReply bytes.
var ErrReplyTooLong = errors.New("the reply is too long")

func (r Request) String() string {
	return r.Method + " " + strings.NewReplacer("%2A", "*", "%2C", ",").Replace(r.Path)
}

// Response is a whole reply.
type Response struct {
	Status int
	Body   []byte
}

// Do sends req, again and again while it fails in a way that may pass. A 2xx
// reply with a body that is not whole JSON is such a failure.
func (c *Client) Do(ctx context.Context, req Request) (Response, error) {
	return c.DoChecked(ctx, req, func(reply Response) error {
		if len(reply.Body) > 0 && !json.Valid(reply.Body) {
			return Garbled(req, errors.New("it is not JSON"))
		}
		return nil
	})
}

// Decode is Do, with the reply's JSON read into the value that into points to.
// Numbers keep their spelling.
func (c *Client) Decode(ctx context.Context, req Request, into any) error {
	_, err := c.DoChecked(ctx, req, func(reply Response) error {
		if err := rawjson.Decode(reply.Body, into); err != nil {
			return Garbled(req, err)
		}
		return nil
	})
	return err
}

// DoChecked is Do, where check's error on a 2xx reply counts as the attempt's own.
func (c *Client) DoChecked(ctx context.Context, req Request, check func(Response) error) (reply Response, err error) {
	err = c.conf.Retry.Do(ctx, func() (err error) {
		if reply, err = c.Send(ctx, req); err == nil {
			err = check(reply)
		}
		if req.Once && retry.IsTransient(err) && MayHaveApplied(err) {
			return OutcomeUnknown(err)
		}
		return err
	})
	return reply, err
}

func (c *Client) send(ctx context.Context, req Request) (Response, error) {
	if c.conf.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.conf.Timeout, fmt.Errorf("no reply within the timeout of %v", c.conf.Timeout))
		defer cancel()
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	httpReq, err := c.newHTTPRequest(ctx, req)
	if err != nil {
		return Response{}, fmt.Errorf("%v: %w", req, err)
	}
	httpReply, err := c.pool.Perform(httpReq)
	if unavailable, ok := errors.AsType[unavailableError](err); ok {
		httpReply = unavailable.reply
	} else if err != nil {
		return Response{}, networkError(req, err, connected.Load())
	}
	defer httpReply.Body.Close()

	longest := cmp.Or(req.MaxReply, math.MaxInt64-1)
	if httpReply.ContentLength > longest {
		return Response{}, fmt.Errorf("%v: %w", req, ErrReplyTooLong)
	}
	// A garbled length must not decide how much memory is taken.
	const trustedLength = 256 << 20
	body := bytes.NewBuffer(make([]byte, 0, min(max(httpReply.ContentLength, 0), trustedLength)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(httpReply.Body, longest+1)); err != nil {
		return Response{}, networkError(req, fmt.Errorf("the reply was cut short: %w", err), true)
	}
	if int64(body.Len()) > longest {
		return Response{}, fmt.Errorf("%v: %w", req, ErrReplyTooLong)
	}
	reply := Response{Status: httpReply.StatusCode, Body: body.Bytes()}
	if reply.Status/100 != 2 {
		return reply, replyError(req, reply, c.scrub)
	}
	return reply, nil
}

func (c *Client) newHTTPRequest(ctx context.Context, req Request) (*http.Request, error) {
	header, body := c.header.Clone(), req.Body
	if len(body) > 0 {
		header.Set("Content-Type", cmp.Or(req.ContentType, JSON))
		if c.conf.Compress {
			header.Set("Content-Encoding", "gzip")
			body = compress(body)
		}
	}
	maps.Copy(header, req.Header)
	address := "http://node" + req.Path
	if len(req.Query) > 0 {
		address += "?" + strings.ReplaceAll(req.Query.Encode(), "+", "%20")
	}
	httpReq, err := http.NewRequestWithContext(ctx, req.Method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	httpReq.Header = header
	return httpReq, nil
}

var gzipWriters = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only on an unknown level
	return writer
}}

// compress stands in for the pool's own, which reuses a buffer that net/http may still read.
func compress(body []byte) []byte {
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	packed := bytes.NewBuffer(make([]byte, 0, len(body)/4))
	writer.Reset(packed)
	_, _ = writer.Write(body) // a bytes.Buffer never fails
	_ = writer.Close()
	return packed.Bytes()
}
