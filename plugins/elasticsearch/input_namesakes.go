package elasticsearch

import (
	"context"
	"sync"

	"github.com/esferry/esferry/internal/clash"
	"github.com/esferry/esferry/internal/cluster"
)

// Namesakes implements adapter.Searchable.
func (s *indexSource) Namesakes(ctx context.Context, documents []clash.Document, indices []string) ([]clash.Document, error) {
	client, err := s.shared.hold()
	if err != nil {
		return nil, err
	}
	defer s.shared.release()
	return s.reader.Namesakes(ctx, client, documents, indices)
}

// Subject implements adapter.Searchable.
func (s *indexSource) Subject() (server, selection string) {
	known, _ := s.client.Server(context.Background()) // it has answered
	return known.ClusterUUID, s.options.Index + " " + string(s.options.Query)
}

// sharedClient is open while anything holds it. One input of several may have
// ended long before the documents of another meet its own.
type sharedClient struct {
	connect func() (*cluster.Client, error)

	mu      sync.Mutex
	client  *cluster.Client
	holders int
}

func (c *sharedClient) hold() (client *cluster.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders == 0 {
		if c.client, err = c.connect(); err != nil {
			return nil, err
		}
	}
	c.holders++
	return c.client, nil
}

func (c *sharedClient) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders--; c.holders == 0 {
		c.client.Close()
	}
}
