// Package standin is an EventStoreDB that lives in memory, for tests and
// benchmarks. It speaks the client's own protocol on loopback, and can be told
// to fail. The contract suite holds it to what a real server does.
package standin

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/EventStore/EventStore-Client-Go/v4/protos/gossip"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/persistent"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/serverfeatures"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/shared"
	"github.com/EventStore/EventStore-Client-Go/v4/protos/streams"
	"github.com/cenkalti/backoff/v4"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/esferry/esferry/tests/tools"
)

// Options says what kind of database to be.
type Options struct {
	Nodes int // one if zero
	// Old behaves as version 22.10: it never says that it has caught up, and
	// gives no reason for refusing a position.
	Old         bool
	Certificate *tls.Certificate // serve TLS with this
	Credentials string           // "user:password" that every read needs
}

// DB is a cluster whose nodes share one log.
type DB struct {
	Nodes   []*Node
	options Options

	mu      sync.Mutex    // guards all below, the records, and the nodes' servers
	changed chan struct{} // closed and replaced on every change
	records []*Record
	end     uint64
	streams map[string]*stream
	groups  map[groupKey]*group
	script  script
}

// Start returns a database that holds only the record of its first user.
func Start(options Options) (*DB, error) {
	db := &DB{options: options, changed: make(chan struct{}), end: firstPosition, streams: map[string]*stream{}, groups: map[groupKey]*group{}}
	db.Append("$user-admin", Event{Type: "$UserCreated", Data: `{"loginName":"admin"}`})
	for range max(options.Nodes, 1) {
		node := &Node{db: db}
		if err := node.Up(); err != nil {
			db.Close()
			return nil, err
		}
		db.change(func() { db.Nodes = append(db.Nodes, node) })
	}
	return db, nil
}

// Close stops every node.
func (db *DB) Close() {
	for _, node := range db.Nodes {
		node.Down()
	}
}

// Hosts lists the nodes as a connection string does.
func (db *DB) Hosts() string {
	var hosts []string
	for _, node := range db.Nodes {
		hosts = append(hosts, node.Address())
	}
	return strings.Join(hosts, ",")
}

// URL is the connection string of a database without TLS.
func (db *DB) URL() string { return "esdb://" + db.Hosts() + "?tls=false" }

// leader is the first node that is up.
func (db *DB) leader() *Node {
	if at := slices.IndexFunc(db.Nodes, func(n *Node) bool { return n.server != nil }); at >= 0 {
		return db.Nodes[at]
	}
	return db.Nodes[0]
}

// Node is one server of the cluster.
type Node struct {
	db      *DB
	address string
	server  *grpc.Server // nil while down
}

// Address is the node's host:port, which stays the same across Down and Up.
func (n *Node) Address() string {
	n.db.mu.Lock()
	defer n.db.mu.Unlock()
	return n.address
}

func (n *Node) listen() (net.Listener, error) {
	if n.Address() == "" {
		return tools.Listen()
	}
	// The socket that Down closed may live on for a moment in a child being forked.
	patience := backoff.WithMaxRetries(backoff.NewConstantBackOff(10*time.Millisecond), 500)
	return backoff.RetryWithData(func() (net.Listener, error) { return net.Listen("tcp", n.Address()) }, patience)
}

// Up starts a node that is down.
func (n *Node) Up() error {
	listener, err := n.listen()
	if err != nil {
		return err
	}
	options := []grpc.ServerOption{
		// The client pings more often than gRPC allows by default.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.MaxRecvMsgSize(17 << 20),
		grpc.WaitForHandlers(true),
	}
	if certificate := n.db.options.Certificate; certificate != nil {
		options = append(options, grpc.Creds(credentials.NewServerTLSFromCert(certificate)))
	}
	server := grpc.NewServer(options...)
	streams.RegisterStreamsServer(server, streamsService{db: n.db})
	persistent.RegisterPersistentSubscriptionsServer(server, groupService{db: n.db, node: n})
	gossip.RegisterGossipServer(server, gossipService{db: n.db})
	serverfeatures.RegisterServerFeaturesServer(server, featuresService{db: n.db})
	n.db.change(func() { n.address, n.server = listener.Addr().String(), server })
	go func() { _ = server.Serve(listener) }() // it ends with Down
	return nil
}

// Down breaks the node's connections and refuses new ones.
func (n *Node) Down() {
	var server *grpc.Server
	n.db.change(func() { server, n.server = n.server, nil })
	if server != nil {
		server.Stop()
	}
}

// exception is an error with the trailers by which the server explains it.
func exception(ctx context.Context, code codes.Code, message, name string, details ...string) error {
	_ = grpc.SetTrailer(ctx, metadata.Pairs(append(details, "exception", name)...)) // fails only if the caller has gone
	return status.Error(code, message)
}

func (db *DB) authorize(ctx context.Context) error {
	given := metadata.ValueFromIncomingContext(ctx, "authorization")
	switch {
	case db.options.Credentials == "":
		return nil
	case len(given) == 0:
		return exception(ctx, codes.PermissionDenied, "Access Denied", "access-denied")
	case given[0] != "Basic "+base64.StdEncoding.EncodeToString([]byte(db.options.Credentials)):
		return status.Error(codes.Unauthenticated, "Unauthenticated")
	}
	return nil
}

type gossipService struct {
	gossip.UnimplementedGossipServer
	db *DB
}

func (s gossipService) Read(context.Context, *shared.Empty) (*gossip.ClusterInfo, error) {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	info := &gossip.ClusterInfo{}
	for _, node := range s.db.Nodes {
		host, portText, _ := net.SplitHostPort(node.address)
		port, _ := strconv.ParseUint(portText, 10, 16)
		member := &gossip.MemberInfo{State: gossip.MemberInfo_Follower, IsAlive: node.server != nil, HttpEndPoint: &gossip.EndPoint{Address: host, Port: uint32(port)}}
		if node == s.db.leader() {
			member.State = gossip.MemberInfo_Leader
		}
		info.Members = append(info.Members, member)
	}
	return info, nil
}

type featuresService struct {
	serverfeatures.UnimplementedServerFeaturesServer
	db *DB
}

func (s featuresService) GetSupportedMethods(context.Context, *shared.Empty) (*serverfeatures.SupportedMethods, error) {
	version := "24.10.0"
	if s.db.options.Old {
		version = "22.10.0"
	}
	return &serverfeatures.SupportedMethods{EventStoreServerVersion: version, Methods: []*serverfeatures.SupportedMethod{{
		ServiceName: "event_store.client.persistent_subscriptions.persistentsubscriptions",
		MethodName:  "create",
		Features:    []string{"stream", "all"},
	}}}, nil
}
