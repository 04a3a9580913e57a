package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The versions of OpenSearch that the project is tested on.
const (
	OpenSearch3 = "3.5.0"
	OpenSearch2 = "2.19.1"
)

// OpenSearch describes a single node.
type OpenSearch struct {
	Version  string   // OpenSearch3 by default
	Heap     string   // "512m" by default
	Settings []string // name=value
	Port     string   // a free one by default

	// Throughput keeps the JVM's optimising compiler on. That pays in a long run
	// under load, and costs more than it gives in a short one.
	Throughput bool
}

// Server returns the URL in ESFERRY_TEST_URL or, with none, starts the node.
func (o OpenSearch) Server(ctx context.Context) (url string, stop func() error, err error) {
	if url := os.Getenv("ESFERRY_TEST_URL"); url != "" {
		return strings.TrimRight(url, "/"), func() error { return nil }, nil
	}
	node, err := o.Start(ctx)
	if errors.Is(err, errNoMicromamba) {
		return "", nil, fmt.Errorf("%w, or name a server in ESFERRY_TEST_URL", err)
	}
	if err != nil {
		return "", nil, err
	}
	return node.URL, node.Close, nil
}

// Start installs OpenSearch if need be, and starts an empty node.
func (o OpenSearch) Start(ctx context.Context) (*Daemon, error) {
	version := cmp.Or(o.Version, OpenSearch3)
	packages := []string{"opensearch=" + version}
	if strings.HasPrefix(version, "2.") {
		packages = append(packages, "openjdk=21") // It does not start on the newest Java.
	}
	prefix, err := installConda(ctx, "opensearch-"+version, packages...)
	if err != nil {
		return nil, err
	}
	home := filepath.Join(prefix, "libexec", "opensearch")
	d, port, err := newDaemon("OpenSearch "+version, "http")
	if err != nil {
		return nil, err
	}
	if o.Port != "" {
		d.URL, port = strings.TrimSuffix(d.URL, port)+o.Port, o.Port
	}

	config, cluster := filepath.Join(d.dir, "config"), filepath.Base(d.dir)
	if err := errors.Join(mkdirForAll(filepath.Join(home, "plugins")), copyConfig(home, config), d.dropRoot()); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.env = []string{
		"OPENSEARCH_JAVA_HOME=" + filepath.Join(prefix, "lib", "jvm"),
		"OPENSEARCH_JAVA_OPTS=" + o.javaOptions(),
		"OPENSEARCH_PATH_CONF=" + config,
		"OPENSEARCH_TMPDIR=" + d.dir,
		"TMPDIR=" + d.dir,
	}
	d.command = []string{filepath.Join(home, "bin", "opensearch")}
	for _, setting := range append([]string{
		"cluster.name=" + cluster,
		"discovery.type=single-node",
		"network.host=127.0.0.1",
		"http.port=" + port,
		"transport.port=0",
		"path.data=" + filepath.Join(d.dir, "data"),
		"path.logs=" + filepath.Join(d.dir, "logs"),
		"cluster.routing.allocation.disk.threshold_enabled=false",
		"cluster.max_shards_per_node=5000",
	}, o.Settings...) {
		d.command = append(d.command, "-E"+setting)
	}
	d.ready = func(ctx context.Context) bool { return healthy(ctx, d.URL, cluster) }
	return d.started(ctx)
}

func (o OpenSearch) javaOptions() string {
	options := fmt.Sprintf("-Xms%[1]s -Xmx%[1]s", cmp.Or(o.Heap, "512m"))
	if !o.Throughput {
		options += " -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:-AlwaysPreTouch"
	}
	return options
}

// writesToHome matches the JVM options that need a writable installation.
var writesToHome = regexp.MustCompile(`(?m)^.*(logs/|HeapDump).*$`)

func copyConfig(home, config string) error {
	if err := os.CopyFS(config, os.DirFS(filepath.Join(home, "config"))); err != nil {
		return err
	}
	path := filepath.Join(config, "jvm.options")
	options, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, writesToHome.ReplaceAll(options, nil), 0o644)
}

// healthy reports whether the cluster of that name answers, with all primaries started.
func healthy(ctx context.Context, url, cluster string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/_cluster/health?wait_for_status=yellow&timeout=2s", nil)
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
