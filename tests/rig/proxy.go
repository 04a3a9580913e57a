package rig

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/esferry/esferry/tests/tools"
)

// Rule decides what happens to a request. It returns a reply of its own, or
// what it made of r.Forward(), or nil to leave the request to the later rules
// and the server. Rules run on many goroutines at once.
type Rule func(r *Request) *Reply

// ProxyOptions sets how a proxy is reached.
type ProxyOptions struct {
	Prefix        string // such as "/search"; any other path gets a 404
	Authorization string // the exact header that a request needs, or it gets a 401
	TLS           *CA    // serve HTTPS with a certificate from this authority
	ClientCerts   bool   // with TLS, demand a client certificate from it too
	// Choose, if set, gives the upstream of each request.
	Choose func() (url string)
}

// Proxy stands on loopback in front of a server, records the requests, and does
// to them what its rules say.
type Proxy struct {
	// URL includes the prefix, and stays the same across Down and Up.
	URL string

	t         testing.TB
	options   ProxyOptions
	upstream  string
	transport *http.Transport
	address   string

	mu       sync.Mutex // guards the fields below
	server   *http.Server
	listener net.Listener
	rules    []Rule
	requests []*Request
}

// NewProxy starts a proxy in front of the server at upstream. It adds the
// credentials in that URL itself, so clients need none.
func NewProxy(t testing.TB, upstream string, rules ...Rule) *Proxy {
	t.Helper()
	return NewProxyWith(t, upstream, ProxyOptions{}, rules...)
}

// NewProxyWith is NewProxy with options.
func NewProxyWith(t testing.TB, upstream string, options ProxyOptions, rules ...Rule) *Proxy {
	t.Helper()
	listener, err := tools.Listen()
	check(t, err)
	p := &Proxy{
		t: t, options: options, upstream: upstream, rules: rules, address: listener.Addr().String(),
		transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64},
	}
	p.accept(listener)
	p.URL = "http://" + p.address + options.Prefix
	if options.TLS != nil {
		p.URL = "https://" + p.address + options.Prefix
	}
	t.Cleanup(func() {
		p.Down()
		p.transport.CloseIdleConnections()
	})
	return p
}

// IndexURL returns the address of an index as the command line takes it.
func (p *Proxy) IndexURL(index string) string { return p.URL + "/" + index }

// Use replaces the rules. With none, the proxy is healthy again.
func (p *Proxy) Use(rules ...Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = rules
}

// Requests returns the matching requests so far as they arrived, oldest first.
func (p *Proxy) Requests(match Match) []*Request {
	p.mu.Lock()
	requests := slices.Clone(p.requests)
	p.mu.Unlock()
	return slices.DeleteFunc(requests, func(r *Request) bool { return !match(r) })
}

// Down breaks every connection and refuses new ones. A rule may call it.
func (p *Proxy) Down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.server.Close()
	_ = p.listener.Close() // The server may not have got to it yet.
}

// Up listens again after Down, on the same port.
func (p *Proxy) Up() {
	p.t.Helper()
	var listener net.Listener
	// The socket that Down closed may live on for a moment in a child being forked.
	Eventually(p.t, "the port of "+p.address, func() bool {
		var err error
		listener, err = net.Listen("tcp", p.address)
		return err == nil
	})
	p.accept(listener)
}

func (p *Proxy) accept(listener net.Listener) {
	if ca := p.options.TLS; ca != nil {
		listener = tls.NewListener(listener, ca.serverConfig(p.options.ClientCerts))
	}
	server := &http.Server{Handler: http.HandlerFunc(p.serve), ErrorLog: log.New(io.Discard, "", 0)}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.server, p.listener = server, listener
	go func() { _ = server.Serve(listener) }()
}

func (p *Proxy) serve(w http.ResponseWriter, incoming *http.Request) {
	body, err := readBody(incoming)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	path, _, _ := strings.Cut(incoming.RequestURI, "?")
	path, prefixed := strings.CutPrefix(path, p.options.Prefix)
	r := &Request{
		Method: incoming.Method, Path: cmp.Or(path, "/"), Query: incoming.URL.Query(), Header: incoming.Header,
		Body: body, Time: time.Now(), ctx: incoming.Context(), send: p.send,
	}
	p.mu.Lock()
	r.rules = p.rules
	p.requests = append(p.requests, r)
	p.mu.Unlock()

	switch wanted := p.options.Authorization; {
	case !prefixed || r.Path[0] != '/':
		deliver(w, &Reply{Status: http.StatusNotFound, Body: []byte("404 page not found")})
	case wanted != "" && r.Header.Get("Authorization") != wanted:
		deliver(w, Status(http.StatusUnauthorized)(r))
	default:
		deliver(w, r.Forward())
	}
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" || r.ContentLength == 0 {
		return io.ReadAll(r.Body)
	}
	plain, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

// send outlives a client that has gone, as a request that has reached a server does.
func (p *Proxy) send(r *Request) *Reply {
	upstream := p.upstream
	if p.options.Choose != nil {
		upstream = p.options.Choose()
	}
	outgoing, err := http.NewRequestWithContext(context.WithoutCancel(r.ctx), r.Method, upstream, bytes.NewReader(r.Body))
	if err != nil {
		return Error(http.StatusBadGateway, "proxy_exception", err.Error())
	}
	base := outgoing.URL
	// An opaque URL goes out with its escapes untouched.
	outgoing.URL = &url.URL{Scheme: base.Scheme, Host: base.Host, Opaque: base.EscapedPath() + r.Path, RawQuery: r.Query.Encode()}
	outgoing.Header = r.Header.Clone()
	for _, name := range []string{"Accept-Encoding", "Authorization", "Connection", "Content-Encoding", "Expect"} {
		outgoing.Header.Del(name)
	}
	if password, ok := base.User.Password(); ok {
		outgoing.SetBasicAuth(base.User.Username(), password)
	}

	response, err := p.transport.RoundTrip(outgoing)
	if err != nil {
		return &Reply{Drop: true, Header: http.Header{}}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return &Reply{Status: response.StatusCode, Header: response.Header, Body: body, Drop: err != nil}
}

func deliver(w http.ResponseWriter, reply *Reply) {
	if reply.Drop {
		panic(http.ErrAbortHandler)
	}
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(reply.Body)))
	w.WriteHeader(reply.Status)
	if !reply.Cut {
		_, _ = w.Write(reply.Body)
		return
	}
	_, _ = w.Write(reply.Body[:len(reply.Body)/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}
