package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
)

// Pool runs one node of each kind that tests ask for, so that the processes of
// all test packages share it. It answers GET /KIND with the node's URL.
type Pool struct {
	ctx    context.Context
	starts sync.Map // of Kind to func() (*Cluster, error)
}

// NewPool returns a pool that stops starting nodes when ctx ends.
func NewPool(ctx context.Context) *Pool { return &Pool{ctx: ctx} }

// Node returns the node of a kind, and starts it the first time.
func (p *Pool) Node(kind Kind) (*Cluster, error) {
	start, _ := p.starts.LoadOrStore(kind, sync.OnceValues(func() (*Cluster, error) {
		heap := "768m"
		if kind == OpenSearch3 || kind == Elasticsearch9 { // the whole suite runs on these
			heap = "2g"
		}
		return Search{Kind: kind, Heap: heap}.Start(p.ctx)
	}))
	return start.(func() (*Cluster, error))()
}

func (p *Pool) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	node, err := p.Node(Kind(strings.TrimPrefix(r.URL.Path, "/")))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(w, node.URL)
}

// Close kills the nodes and deletes their data.
func (p *Pool) Close() (err error) {
	for kind := range p.starts.Range {
		if node, startErr := p.Node(kind.(Kind)); startErr == nil {
			err = errors.Join(err, node.Close())
		}
	}
	return err
}

// Shared returns the URL of the node of a kind in the pool that ESFERRY_TEST_SERVERS names.
func Shared(kind Kind) (string, error) {
	pool := os.Getenv("ESFERRY_TEST_SERVERS")
	if pool == "" {
		return "", errors.New("no test servers: install micromamba and run `make test`")
	}
	response, err := http.Get(pool + "/" + string(kind))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s", body)
	}
	return string(body), err
}
