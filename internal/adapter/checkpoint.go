package adapter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/checkpoint"
)

// FieldCheckpoint is the name of CheckpointField.
const FieldCheckpoint = "checkpoint"

// lastSaveTimeout bounds the save at exit, whose store may be a server that is down.
const lastSaveTimeout = 10 * time.Second

// CheckpointField is the `checkpoint` field, the same on every input.
func CheckpointField() *service.ConfigField { return checkpointField() }

// checkpointField is built once, as every start pays for parsing its rule.
var checkpointField = sync.OnceValue(func() *service.ConfigField {
	return service.NewObjectField(FieldCheckpoint,
		service.NewStringField("file").
			Description("The file that keeps the position. Its directory must exist.").
			Example("job.checkpoint").Default(""),
		service.NewStringField("cache").
			Description("The label of a cache resource that keeps the position, in place of `file`. Its entries must not expire.").
			Default(""),
		service.NewStringField("key").
			Description("The position's key in `cache`. No two inputs may share one.").
			Default(""),
		service.NewStringField("target").
			Description("A text that identifies where the messages go. A checkpoint that was saved with another is refused. `esferry copy` sets it to the server's own identifiers of the target.").
			Default("").Advanced(),
	).Description("Where the input keeps its position, so that the next run goes on from there. The position never passes a message that the output has not confirmed.").
		LintRule(`let cached = this.cache.or("") != ""
let keyed = this.key.or("") != ""
root = if $cached && this.file.or("") != "" { "set file or cache, not both" } else if $cached != $keyed { "cache and key go together" }`).
		Optional()
})

// CheckpointConfig is what CheckpointField says. The zero value is no checkpoint.
type CheckpointConfig struct {
	feed   *Feed
	target string
}

// ReadCheckpoint reads CheckpointField. It touches no file and no cache.
// Call it from the input's constructor, so that the outputs find its Feed.
func ReadCheckpoint(conf *service.ParsedConfig, res *service.Resources) (CheckpointConfig, error) {
	fields := ReadFields(conf)
	file, cache, key := fields.String(FieldCheckpoint, "file"), fields.String(FieldCheckpoint, "cache"), fields.String(FieldCheckpoint, "key")
	config := CheckpointConfig{target: fields.String(FieldCheckpoint, "target")}
	switch {
	case file != "" && cache != "":
		return config, errors.New("checkpoint: set file or cache, not both")
	case (cache != "") != (key != ""):
		return config, errors.New("checkpoint: cache and key go together")
	case cache != "" && !res.HasCache(cache):
		return config, fmt.Errorf("checkpoint.cache: cache_resources has no cache with the label %q", cache)
	case cache != "":
		config.feed = newFeed(res, cacheStore{res, cache, key})
	case file != "":
		config.feed = newFeed(res, checkpoint.NewHeldFile(file))
	}
	return config, fields.Err()
}

// Enabled reports whether a checkpoint is configured.
func (c CheckpointConfig) Enabled() bool { return c.feed != nil }

// OpenCheckpoint is for Source.Open; source is as in checkpoint.Identity. With
// none configured it returns nil, which works as a checkpoint that keeps
// nothing. Call Move from Batch.Confirm, and CloseCheckpoint from Source.Close.
// A save that fails ends the run.
func OpenCheckpoint[P any](ctx context.Context, c CheckpointConfig, source map[string]string) (*checkpoint.Checkpoint[P], error) {
	if !c.Enabled() {
		return nil, nil
	}
	identity := checkpoint.Identity{Source: source, Target: c.target, CurrentTarget: EscortOf(c.feed.res).Target}
	identity.CheckTarget = func(ctx context.Context) error { return checkTargets(ctx, c.feed.res) }
	identity.CurrentOutputs = c.feed.currentOutputs
	store := agingStore{c.feed.store, newAge(ctx, c.feed.res, "esferry_checkpoint_age_seconds")}
	c.feed.mu.Lock()
	defer c.feed.mu.Unlock()
	opened, err := checkpoint.Open[P](ctx, store, identity, func(cause error) { Fail(c.feed.res, cause) })
	if err == nil {
		c.feed.attach(opened)
	}
	return opened, err
}

// CloseCheckpoint saves the last position, within a bounded time.
func CloseCheckpoint[P any](c *checkpoint.Checkpoint[P]) error {
	ctx, cancel := lastSaveContext()
	defer cancel()
	return c.Close(ctx)
}

func lastSaveContext() (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(context.Background(), lastSaveTimeout, fmt.Errorf("no answer within %v", lastSaveTimeout))
}

// agingStore shows the time since its last save.
type agingStore struct {
	checkpoint.Store
	age *Age
}

func (s agingStore) Save(ctx context.Context, data []byte) error {
	err := s.Store.Save(ctx, data)
	if err == nil {
		s.age.Move(time.Now())
	}
	return err
}

// cacheStore keeps a checkpoint under a key of a cache resource.
type cacheStore struct {
	res        *service.Resources
	label, key string
}

// buildingCache is held for a first, empty access. Benthos builds a cache when it is first
// used, under a lock for reading only, so an input and an output could each build their own.
var buildingCache sync.Mutex

func (s cacheStore) access(ctx context.Context, use func(service.Cache)) error {
	buildingCache.Lock()
	err := s.res.AccessCache(ctx, s.label, func(service.Cache) {})
	buildingCache.Unlock()
	if err != nil {
		return err
	}
	return s.res.AccessCache(ctx, s.label, use)
}

func (s cacheStore) Load(ctx context.Context) (data []byte, found bool, err error) {
	if accessErr := s.access(ctx, func(cache service.Cache) { data, err = cache.Get(ctx, s.key) }); accessErr != nil {
		return nil, false, accessErr
	}
	if errors.Is(err, service.ErrKeyNotFound) {
		return nil, false, nil
	}
	return data, err == nil, err
}

func (s cacheStore) Save(ctx context.Context, data []byte) (err error) {
	if accessErr := s.access(ctx, func(cache service.Cache) { err = cache.Set(ctx, s.key, data, nil) }); accessErr != nil {
		return accessErr
	}
	return err
}

func (cacheStore) Release() {}

func (s cacheStore) String() string { return fmt.Sprintf("%q in cache %s", s.key, s.label) }
