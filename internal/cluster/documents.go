package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"
)

// Address says where a document is.
type Address struct {
	Index   string `json:"_index"`
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
}

// Stored is what an address holds.
type Stored struct {
	Found   bool
	Routing string
	Source  []byte // empty also where the index keeps none
	// Err says why this one cannot be read, however often it is tried.
	Err error
}

// Get reads documents as they are now, refreshed or not. It waits out a shard that does not answer.
func (c *Client) Get(ctx context.Context, addresses []Address) ([]Stored, error) {
	body, err := json.Marshal(map[string][]Address{"docs": addresses})
	if err != nil {
		return nil, err
	}
	server, err := c.Server(ctx)
	if err != nil {
		return nil, err
	}
	req := server.Adapt(func(s Server) Request {
		req := Request{Method: http.MethodPost, Path: "/_mget", Query: url.Values{}, Body: body}
		if s.OmitsVectors() {
			req.Query.Set("_source_exclude_vectors", "false")
		}
		if s.ReplicasMayLag() {
			req.Query.Set("preference", "_primary")
		}
		return req
	})
	stored := make([]Stored, len(addresses))
	_, err = c.DoChecked(ctx, req, func(reply Response) error {
		documents := gjson.GetBytes(reply.Body, "docs").Array()
		if len(documents) != len(addresses) || !gjson.ValidBytes(reply.Body) {
			return Garbled(req, errors.New("it does not hold each document"))
		}
		for i, document := range documents {
			stored[i] = Stored{Found: document.Get("found").Bool(), Routing: document.Get("_routing").Str, Source: []byte(document.Get("_source").Raw)}
			if failure := document.Get("error"); failure.Exists() {
				if stored[i].Err = readError(failure); ClassOf(stored[i].Err) == Busy {
					return fmt.Errorf("%v: %w", req, stored[i].Err)
				}
			}
		}
		return nil
	})
	return stored, err
}
