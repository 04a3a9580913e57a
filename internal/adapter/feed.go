package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/checkpoint"
)

const (
	// restInterval is how long an input whose outputs have marks goes without a rest.
	restInterval = 500 * time.Millisecond
	// periodsPerRest keeps the wait for a last, partial batch a small share of the time.
	periodsPerRest = 10
)

// Feed is an input's checkpoint as the outputs of its pipeline see it. One that
// can take writes back keeps a mark there, and so holds each message once.
//
// Batchers merge the input's batches and processors split them, so a write
// seldom ends where a position does. The two agree whenever the input is at
// rest, with all that it has sent confirmed. Only then is a position saved, and
// an input that is never at rest by itself is paused now and then.
type Feed struct {
	res   *service.Resources // the input's
	store checkpoint.Store
	// outputs holds, by an output's path, the func() []string that identifies its targets.
	outputs sync.Map

	mu     sync.Mutex // guards all below, and is held while the checkpoint is opened
	keeper markKeeper // nil until then
	// marks are the latest. A nil one stands for a name that an output has given up.
	marks    checkpoint.Marks
	interval time.Duration
	rested   time.Time
	sending  bool // some message is on its way
	flowing  bool // some message has been sent, so every output has joined
}

// markKeeper is a Checkpoint of any position.
type markKeeper interface {
	Earlier() checkpoint.Earlier
	Agree(checkpoint.Marks)
	Amend(name string, mark json.RawMessage)
	Save(context.Context) error
}

type feedKey struct{ stream string }

func newFeed(res *service.Resources, store checkpoint.Store) *Feed {
	f := &Feed{res: res, store: store, marks: checkpoint.Marks{}, interval: restInterval}
	res.SetGeneric(feedKey{streamName(res)}, f)
	return f
}

// FeedOf returns the feed of a component's pipeline, or nil if no input there has a checkpoint.
func FeedOf(res *service.Resources) *Feed {
	value, _ := res.GetGeneric(feedKey{streamName(res)})
	feed, _ := value.(*Feed)
	return feed
}

// IsSole reports whether the pipeline has no other input. Otherwise an output
// must not go back to a mark, as the others' messages would not come again.
func (f *Feed) IsSole() bool {
	manager, known := unwrap(f.res).(Manager)
	return known && !slices.ContainsFunc(manager.Path(), func(step string) bool {
		return !slices.Contains([]string{"input", "read_until", "batched", "child"}, step)
	})
}

// IsAside reports whether an output takes only what another has failed or reported.
func IsAside(res *service.Resources) bool {
	manager, known := unwrap(res).(Manager)
	if !known {
		return false
	}
	path := manager.Path()
	for i, step := range path {
		if step == "results" || i > 0 && path[i-1] == "fallback" && step != "0" {
			return true
		}
	}
	return false
}

// Earlier returns what earlier runs have left in the checkpoint.
func (f *Feed) Earlier(ctx context.Context) (checkpoint.Earlier, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.keeper != nil {
		return f.keeper.Earlier(), nil
	}
	return checkpoint.Peek(ctx, f.store)
}

// Refuse returns the error for an output that does not fit the checkpoint.
func (f *Feed) Refuse(reason, remedy string) error {
	return &checkpoint.RefusedError{Name: f.store.String(), Reason: reason, Remedy: remedy}
}

// Join is for an output's constructor. mark is where it starts, formerly the
// name that it had in the checkpoint, and period the longest that it gathers a batch.
func (f *Feed) Join(name, formerly string, mark json.RawMessage, period time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.interval = max(f.interval, periodsPerRest*period)
	if f.amend(name, mark); formerly != name {
		f.amend(formerly, nil)
	}
}

func (f *Feed) amend(name string, mark json.RawMessage) {
	if f.marks[name] = mark; f.keeper != nil {
		f.keeper.Amend(name, mark)
	}
}

// attach is called with the lock held.
func (f *Feed) attach(keeper markKeeper) {
	f.keeper = keeper
	for name, mark := range f.marks {
		keeper.Amend(name, mark)
	}
}

// CheckAwaited returns an error if the input waits for no message, although an
// output has some to write: going back to a mark would lose those.
func (f *Feed) CheckAwaited() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sending {
		return nil
	}
	return f.Refuse("has passed messages that are not written yet, as happens behind a buffer: remove the buffer", "")
}

// Begin stores a mark at once. It is for the moment before an output's first
// write, when it still holds what it did at the last rest.
func (f *Feed) Begin(ctx context.Context, name string, mark json.RawMessage) error {
	f.mu.Lock()
	f.amend(name, mark)
	keeper := f.keeper
	f.mu.Unlock()
	if keeper == nil {
		return errors.New("the input has not opened its checkpoint")
	}
	return keeper.Save(ctx)
}

// Wrote takes an output's mark after a write is durable, and before it is acknowledged.
func (f *Feed) Wrote(name string, mark json.RawMessage) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.marks[name] = mark
}

// Leave stores an output's last mark, unless the position has stayed behind it.
func (f *Feed) Leave(name string, mark json.RawMessage) error {
	f.mu.Lock()
	keeper := f.keeper
	if f.sending || keeper == nil {
		f.mu.Unlock()
		return nil
	}
	f.amend(name, mark)
	f.mu.Unlock()
	ctx, cancel := lastSaveContext()
	defer cancel()
	return keeper.Save(ctx)
}

func (f *Feed) noteSent() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sending, f.flowing = true, true
}

func (f *Feed) needsRest() bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	marked := len(f.marks) > 0 || f.keeper != nil && len(f.keeper.Earlier().Marks) > 0 && f.rested.IsZero()
	return marked && time.Since(f.rested) > f.interval
}

// rest is called whenever all that the input has sent is confirmed.
func (f *Feed) rest() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sending = false; f.keeper == nil {
		return
	}
	marks := checkpoint.Marks{}
	if f.flowing {
		f.rested = time.Now() // and a mark that nobody has claimed is left behind
	} else {
		maps.Copy(marks, f.keeper.Earlier().Marks)
	}
	maps.Copy(marks, f.marks)
	maps.DeleteFunc(marks, func(_ string, mark json.RawMessage) bool { return mark == nil })
	f.keeper.Agree(marks)
}
