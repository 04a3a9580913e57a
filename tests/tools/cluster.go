package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Kind is a product, a version and what is added to it.
type Kind string

// The kinds of search server that the project is tested on.
const (
	OpenSearch3          Kind = "opensearch-3"
	OpenSearch2          Kind = "opensearch-2"
	OpenSearch3KNN       Kind = "opensearch-3-knn"
	OpenSearch3Secure    Kind = "opensearch-3-secure"
	Elasticsearch9       Kind = "elasticsearch-9"
	Elasticsearch8       Kind = "elasticsearch-8"
	Elasticsearch7       Kind = "elasticsearch-7"
	ElasticsearchOSS     Kind = "elasticsearch-oss"      // 7.10, the oldest that esferry takes, without X-Pack
	Elasticsearch8Secure Kind = "elasticsearch-8-secure" // with a trial licence, for document- and field-level security
)

// The administrator of the secure kinds.
const adminName, adminPassword = "admin", "test-administrator"

// distribution is an installed kind.
type distribution interface {
	// configure gives a node its command, up to the settings that all kinds share.
	configure(node *Daemon, javaOptions string) error
	// firstVoters is the setting that names the nodes which form a new cluster.
	firstVoters() string
}

func (k Kind) install(ctx context.Context) (distribution, error) {
	switch k {
	case OpenSearch3, OpenSearch2, OpenSearch3KNN, OpenSearch3Secure:
		return installOpenSearch(ctx, k)
	case Elasticsearch9, Elasticsearch8, Elasticsearch7, ElasticsearchOSS, Elasticsearch8Secure:
		return installElasticsearch(ctx, k)
	}
	return nil, fmt.Errorf("there is no kind of server named %q", k)
}

func (k Kind) isSecure() bool { return k == OpenSearch3Secure || k == Elasticsearch8Secure }

// Search describes a cluster.
type Search struct {
	Kind     Kind     // OpenSearch3 by default
	Nodes    int      // one by default
	Heap     string   // of each node; "512m" by default
	Settings []string // name=value
	Port     string   // of the first node; a free one by default

	// Throughput keeps the JVM's optimising compiler on. That pays in a long run
	// under load, and costs more than it gives in a short one.
	Throughput bool
}

// Cluster is a running cluster. Its nodes are named by their place in Nodes, as in node-0.
type Cluster struct {
	URL   string // of the first node, with the administrator's credentials if it needs any
	Nodes []*Daemon
}

// Server returns the URL in ESFERRY_TEST_URL or, with none, starts the cluster.
func (s Search) Server(ctx context.Context) (url string, stop func() error, err error) {
	if url := os.Getenv("ESFERRY_TEST_URL"); url != "" {
		return strings.TrimRight(url, "/"), func() error { return nil }, nil
	}
	cluster, err := s.Start(ctx)
	if errors.Is(err, errNoMicromamba) {
		return "", nil, fmt.Errorf("%w, or name a server in ESFERRY_TEST_URL", err)
	}
	if err != nil {
		return "", nil, err
	}
	return cluster.URL, cluster.Close, nil
}

// Start installs the kind if need be, and starts an empty cluster.
func (s Search) Start(ctx context.Context) (*Cluster, error) {
	s.Kind, s.Nodes = cmp.Or(s.Kind, OpenSearch3), cmp.Or(s.Nodes, 1)
	installed, err := s.Kind.install(ctx)
	if err != nil {
		return nil, err
	}
	c := &Cluster{}
	if err = s.layOut(c, installed); err == nil {
		group, ctx := errgroup.WithContext(ctx)
		for _, node := range c.Nodes {
			group.Go(func() error { return node.Start(ctx) })
		}
		err = group.Wait()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.URL = c.Nodes[0].URL
	return c, nil
}

// layOut gives c its nodes, ready to be started.
func (s Search) layOut(c *Cluster, installed distribution) error {
	var names, httpPorts, transportPorts []string
	for i := range s.Nodes {
		names = append(names, "node-"+strconv.Itoa(i))
		node, httpPort, err := newDaemon(fmt.Sprintf("%s (%s)", s.Kind, names[i]), "http")
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, node)
		transportPort, err := freePort()
		if err != nil {
			return err
		}
		httpPorts, transportPorts = append(httpPorts, httpPort), append(transportPorts, transportPort)
	}
	httpPorts[0] = cmp.Or(s.Port, httpPorts[0])

	name := filepath.Base(c.Nodes[0].dir)
	// A node that rejoins is ready at once; one that is alone, once it has recovered its shards.
	discovery, readyWhen := []string{"discovery.type=single-node"}, "wait_for_status=yellow"
	if s.Nodes > 1 {
		readyWhen = "wait_for_nodes=ge(2)"
		discovery = []string{
			"discovery.seed_hosts=127.0.0.1:" + strings.Join(transportPorts, ",127.0.0.1:"),
			installed.firstVoters() + "=" + strings.Join(names, ","),
		}
	}
	for i, node := range c.Nodes {
		address := url.URL{Scheme: "http", Host: "127.0.0.1:" + httpPorts[i]}
		if s.Kind.isSecure() {
			address.User = url.UserPassword(adminName, adminPassword)
		}
		node.URL, node.Address = address.String(), address.Host
		if err := errors.Join(installed.configure(node, s.javaOptions()), node.dropRoot()); err != nil {
			return err
		}
		node.set(discovery...)
		node.set(
			"cluster.name="+name,
			"node.name="+names[i],
			"network.host=127.0.0.1",
			"http.port="+httpPorts[i],
			"transport.port="+transportPorts[i],
			"path.data="+filepath.Join(node.dir, "data"),
			"path.logs="+filepath.Join(node.dir, "logs"),
			"path.repo="+filepath.Join(c.Nodes[0].dir, "snapshots"),
			"cluster.routing.allocation.disk.threshold_enabled=false",
			"cluster.max_shards_per_node=5000",
		)
		node.set(s.Settings...)
		node.ready = func(ctx context.Context) bool { return healthy(ctx, node.URL, name, readyWhen) }
	}
	return nil
}

// set adds settings to the command of a search node.
func (d *Daemon) set(settings ...string) {
	for _, setting := range settings {
		d.command = append(d.command, "-E"+setting)
	}
}

// Close kills the nodes and deletes their data.
func (c *Cluster) Close() (err error) {
	for _, node := range c.Nodes {
		node.Kill()
	}
	for _, node := range c.Nodes {
		err = errors.Join(err, node.Close())
	}
	return err
}

func (s Search) javaOptions() string {
	options := fmt.Sprintf("-Xms%[1]s -Xmx%[1]s", cmp.Or(s.Heap, "512m"))
	if !s.Throughput {
		options += " -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:-AlwaysPreTouch"
	}
	return options
}

// writesToHome matches the JVM options that need a writable installation.
var writesToHome = regexp.MustCompile(`(?m)^.*(logs/|gc\.log|HeapDump).*$`)

// copyConfig gives a node a config folder of its own, and returns its path.
func (d *Daemon) copyConfig(home string) (string, error) {
	config := filepath.Join(d.dir, "config")
	if err := os.CopyFS(config, os.DirFS(filepath.Join(home, "config"))); err != nil {
		return "", err
	}
	return config, editFile(filepath.Join(config, "jvm.options"), writesToHome, "")
}

func editFile(path string, old *regexp.Regexp, replacement string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, old.ReplaceAllLiteral(text, []byte(replacement)), 0o644)
}

// healthy reports whether the cluster of that name answers, and meets the condition.
func healthy(ctx context.Context, url, cluster, condition string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/_cluster/health?timeout=2s&"+condition, nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return err == nil && response.StatusCode == http.StatusOK && strings.Contains(string(body), cluster)
}
