package elasticsearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/provision"
)

// cacheIndex leaves values unindexed. Serverless clusters refuse any setting
// on shards, so there are none.
const cacheIndex = `{"mappings":{"dynamic":false}}`

func cacheSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().
		Summary("Keeps each value as a document of an index, such as the checkpoints of containers that have no disk.").
		Description("The key is the document's id. Values never expire, so a TTL is ignored.").
		Fields(connection.Fields()...).
		Field(service.NewStringField("index").
			Description("The index, which is created if it is missing.").
			Default("esferry-checkpoints"))
}

func registerCache(env *service.Environment) error {
	if err := adapter.Free("cache", "elasticsearch", env.WalkCaches); err != nil {
		return err
	}
	return env.RegisterCache("elasticsearch", cacheSpec(), newCache)
}

type cache struct {
	client *cluster.Client
	index  string

	preparing sync.Mutex
	prepared  bool // guarded by preparing
}

// cacheEntry is the stored document. Text stays readable, and other bytes are base64.
type cacheEntry struct {
	Text  *string `json:"value,omitempty"`
	Bytes []byte  `json:"base64,omitempty"`
}

func newCache(conf *service.ParsedConfig, res *service.Resources) (service.Cache, error) {
	index, err := conf.FieldString("index")
	if err != nil || index == "" {
		return nil, errors.Join(errors.New("index: name the index for the cache's values"), err)
	}
	client, err := connection.NewClient(conf, res)
	if err != nil {
		return nil, err
	}
	return &cache{client: client, index: index}, nil
}

// prepare creates the index if it is missing.
func (c *cache) prepare(ctx context.Context) error {
	c.preparing.Lock()
	defer c.preparing.Unlock()
	if c.prepared {
		return nil
	}
	if _, err := c.client.Server(ctx); err != nil {
		return err
	}
	// An index that the user has made may differ from ours, and they may write where they may not create.
	_, err := provision.New(c.client, func(string) {}).Index(ctx, c.index, []byte(cacheIndex))
	if err != nil && !cluster.Forbidden(err) {
		return err
	}
	c.prepared = true
	return nil
}

func (c *cache) do(ctx context.Context, method, endpoint, key string, body []byte) (cluster.Response, error) {
	if key == "" {
		return cluster.Response{}, errors.New("a key must not be empty")
	}
	if err := c.prepare(ctx); err != nil {
		return cluster.Response{}, err
	}
	// A repeated create would meet its own first attempt, and report the key as taken.
	return c.client.Do(ctx, cluster.Request{Method: method, Path: cluster.Path(c.index, endpoint, key), Body: body, Once: endpoint == "_create"})
}

func (c *cache) Get(ctx context.Context, key string) ([]byte, error) {
	reply, err := c.do(ctx, http.MethodGet, "_doc", key, nil)
	// Any other 404, such as a gateway's, must not look like a job that has yet to start.
	if gjson.GetBytes(reply.Body, "found").Type == gjson.False || cluster.IndexMissing(err) {
		return nil, service.ErrKeyNotFound
	}
	if err != nil {
		return nil, err
	}
	var entry cacheEntry
	err = json.Unmarshal([]byte(gjson.GetBytes(reply.Body, "_source").Raw), &entry)
	switch {
	case err != nil || (entry.Text == nil && entry.Bytes == nil):
		return nil, fmt.Errorf("document %q of index %s is not a value of this cache", key, c.index)
	case entry.Text != nil:
		return []byte(*entry.Text), nil
	}
	return entry.Bytes, nil
}

func (c *cache) Set(ctx context.Context, key string, value []byte, _ *time.Duration) error {
	return c.put(ctx, "_doc", key, value)
}

func (c *cache) Add(ctx context.Context, key string, value []byte, _ *time.Duration) error {
	err := c.put(ctx, "_create", key, value)
	if cluster.StatusOf(err) == http.StatusConflict {
		return service.ErrKeyAlreadyExists
	}
	return err
}

func (c *cache) put(ctx context.Context, endpoint, key string, value []byte) error {
	entry := cacheEntry{Bytes: value}
	if utf8.Valid(value) {
		entry = cacheEntry{Text: new(string(value))}
	}
	body, err := json.Marshal(entry)
	if err == nil {
		_, err = c.do(ctx, http.MethodPut, endpoint, key, body)
	}
	return err
}

func (c *cache) Delete(ctx context.Context, key string) error {
	reply, err := c.do(ctx, http.MethodDelete, "_doc", key, nil)
	if gjson.GetBytes(reply.Body, "result").Str == "not_found" {
		return nil
	}
	return err
}

func (c *cache) Close(context.Context) error {
	c.client.Close()
	return nil
}
