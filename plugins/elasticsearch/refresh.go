package elasticsearch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
)

const (
	// The documents are safe by then, so a slow server is given a minute, and a failing one a moment.
	refreshPatience, refreshRetries = time.Minute, 2 * time.Second
	// indicesPerRefresh keeps names of 255 bytes within the server's 4 KB for a request line.
	indicesPerRefresh = 12
)

// refresher carries out `refresh: at_end`. A nil *refresher does nothing.
type refresher struct {
	client *cluster.Client
	res    *service.Resources

	mu      sync.Mutex
	indices map[string]bool
}

func newRefresher(conf *service.ParsedConfig, res *service.Resources, client *cluster.Client) *refresher {
	if adapter.ReadFields(conf).OneOf("refresh", refreshChoices...) != refreshAtEnd {
		return nil
	}
	return &refresher{client: client, res: res, indices: map[string]bool{}}
}

func (r *refresher) note(indices []string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, index := range indices {
		r.indices[index] = true
	}
}

// refresh only warns of a failure: a user who may write need not be allowed to refresh.
func (r *refresher) refresh(ctx context.Context) {
	if r == nil || adapter.Job(r.res).IsStopping() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	policy := r.client.Retry()
	policy.Budget = refreshRetries
	for names := range slices.Chunk(slices.Sorted(maps.Keys(r.indices)), indicesPerRefresh) {
		err := policy.Do(ctx, func() error {
			if err := r.client.Refresh(ctx, strings.Join(names, ","), true); !errors.Is(err, cluster.ErrShardsUncounted) {
				return err
			}
			return nil // a gateway's own answer, which asking again would not change
		})
		if err != nil {
			r.res.Logger().Warnf("The documents are stored, but searches may not find them yet: %v", err)
			return
		}
	}
}
