package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// A server that is absent at the start is most likely a wrong address, so the
// last attempt begins within startBudget and takes at most connectTimeout.
const (
	startBudget    = 3 * time.Second
	connectTimeout = 5 * time.Second
)

const fieldCluster = "cluster"

func urlField() *service.ConfigField {
	return service.NewStringField("url").
		Description("The server, or any node of a cluster, as `redis://[user:password@]host[:port][/database]`. `rediss://` uses TLS.").
		Example("redis://localhost:6379").Secret()
}

func connectionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField("username").Description("The ACL user. It wins over the URL's.").Default("").Advanced(),
		service.NewStringField("password").Description("The password. It wins over the URL's.").Default("").Secret().Advanced(),
		service.NewTLSToggledField("tls").
			Description("Certificates for TLS, which is used if the URL starts with `rediss://` or `enabled` is set."),
		service.NewBoolField(fieldCluster).
			Description("Whether the server is a node of a Redis Cluster. By default it is asked.").Optional().Advanced(),
		service.NewDurationField("timeout").
			Description("How long the replies to a batch may take before they count as lost.").Default("1m").Advanced(),
		adapter.BackoffField(),
	}
}

// nodes is one connection to each server that is written to. It is not safe for concurrent use.
type nodes struct {
	options   redis.Options // Addr is the URL's
	isCluster *bool         // nil until the server has been asked
	// slots only says which node has a key: its own pipelines would resend appends, and out of order.
	slots   *redis.ClusterClient
	clients map[string]*redis.Client
}

func readNodes(conf *service.ParsedConfig) (*nodes, error) {
	fields := adapter.ReadFields(conf)
	address, err := ParseURL(fields.String("url"))
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	given, err := redis.ParseURL(address.String())
	if err != nil {
		return nil, err
	}
	n := &nodes{clients: map[string]*redis.Client{}, options: redis.Options{
		Addr:                  given.Addr,
		DB:                    given.DB,
		Protocol:              2,
		MaxRetries:            -1,
		DialerRetries:         1,
		DialTimeout:           connectTimeout,
		ReadTimeout:           fields.Duration("timeout"),
		ContextTimeoutEnabled: true,
		PoolSize:              1,
		PipelinePoolSize:      -1,
		WriteBufferSize:       redis.DefaultPipelineBufferSize,
		DisableIdentity:       true,
	}}
	n.options.Username, n.options.Password = Credentials(address, fields.String("username"), fields.String("password"))
	if given.TLSConfig != nil || fields.Bool("tls", "enabled") {
		n.options.TLSConfig = cmp.Or(fields.TLS(), &tls.Config{MinVersion: tls.VersionTLS12})
		// A cluster names its nodes by IP address, which their certificates seldom hold.
		n.options.TLSConfig.ServerName = address.Hostname()
	}
	if conf.Contains(fieldCluster) {
		isCluster := fields.Bool(fieldCluster)
		n.isCluster = &isCluster
	}
	return n, fields.Err()
}

// ParseURL reads a server's URL as leniently as that of a cluster. Its errors
// quote no part of the text, which may hold a password.
func ParseURL(text string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	scheme = strings.ToLower(scheme)
	if address, err := cluster.ParseURL("http://" + rest); err == nil && databasePath.MatchString(address.Path) && (scheme == "redis" || scheme == "rediss") {
		address.Scheme = scheme
		return address, nil
	}
	return nil, errors.New("the URL must be redis://[user:password@]host[:port][/database number], or the same with rediss://; write a password's / as %2F")
}

// Credentials lays a name and a password that were given apart over those of
// the URL. A lone word before the @ is a password, as it is to redis-cli.
func Credentials(address *url.URL, name, password string) (string, string) {
	inURL, _ := address.User.Password()
	if password = cmp.Or(password, inURL); password == "" {
		return name, address.User.Username()
	}
	return cmp.Or(name, address.User.Username()), password
}

var databasePath = regexp.MustCompile(`^(/\d{1,9})?$`)

// open checks the address and the credentials, and learns whether there is a cluster.
func (n *nodes) open(ctx context.Context, policy retry.Policy) error {
	policy.Budget = min(cmp.Or(policy.Budget, startBudget), startBudget)
	started := time.Now()
	err := policy.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		err := n.greet(ctx)
		if kind := kindOf(err); err != nil && (kind == lost || kind == busy) && time.Since(started) < connectTimeout {
			n.forget(n.options.Addr)
			return retry.Transient(err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot use the Redis at %s: %w", n.options.Addr, withRemedy(err))
	}
	return nil
}

func (n *nodes) greet(ctx context.Context) error {
	// Unlike PING, INFO is answered while the data is loading. A user may be denied it.
	info, err := n.client(n.options.Addr).Info(ctx, "cluster").Result()
	if err != nil && !redis.HasErrorPrefix(err, "NOPERM") && !isUnknownCommand(err) {
		return err
	}
	announced := strings.Contains(info, "cluster_enabled:1")
	if !*cmp.Or(n.isCluster, &announced) {
		return nil
	}
	if n.slots == nil {
		n.slots = redis.NewClusterClient(&redis.ClusterOptions{
			Addrs: []string{n.options.Addr},
			NewClient: func(node *redis.Options) *redis.Client {
				return n.newClient(node.Addr).WithTimeout(connectTimeout)
			},
			MaintNotificationsConfig: noNotifications(),
		})
	}
	if _, err = n.address(ctx, ""); kindOf(err) == refused {
		return err
	}
	return nil // a cluster that is not whole yet is waited for like any outage
}

func noNotifications() *maintnotifications.Config {
	return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}

// address is that of the node which, as far as is known, has key.
func (n *nodes) address(ctx context.Context, key string) (string, error) {
	if n.slots == nil {
		return n.options.Addr, nil
	}
	master, err := n.slots.MasterForKey(ctx, key)
	if err != nil {
		return "", err
	}
	return master.Options().Addr, nil
}

// reach returns an error unless the server, or in a cluster one primary,
// answers now. Its connection is its own, so that it waits behind no pipeline.
func (n *nodes) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	address, err := n.address(ctx, "")
	if err == nil {
		client := n.newClient(address)
		defer client.Close()
		err = client.Ping(ctx).Err()
	}
	if kind := kindOf(err); err != nil && (kind == lost || kind == busy) {
		return fmt.Errorf("the Redis at %s: %w", n.options.Addr, err)
	}
	return nil
}

// refresh has the cluster's slots read again, in the background.
func (n *nodes) refresh(ctx context.Context) {
	if n.slots != nil {
		n.slots.ReloadState(ctx)
	}
}

func (n *nodes) newClient(address string) *redis.Client {
	options := n.options
	options.Addr, options.MaintNotificationsConfig = address, noNotifications()
	return redis.NewClient(&options)
}

func (n *nodes) client(address string) *redis.Client {
	if n.clients[address] == nil {
		n.clients[address] = n.newClient(address)
	}
	return n.clients[address]
}

// forget drops a connection, so that the next attempt finds whichever server has the address by then.
func (n *nodes) forget(address string) {
	_ = n.clients[address].Close()
	delete(n.clients, address)
}

func (n *nodes) close() {
	for address := range n.clients {
		n.forget(address)
	}
	if n.slots != nil {
		_ = n.slots.Close()
	}
}
