package adapter

import (
	"context"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/checkpoint"
)

// Targets is what an output knows of the places that it writes to.
type Targets interface {
	// Identities identify them as they are now.
	Identities() []string
	// Resume takes the Identities of an earlier run, and describes a loss of what was written then.
	Resume(ctx context.Context, identities []string) (loss string, err error)
}

// BindCheckpoint is for an output's Open. It refuses the pipeline's checkpoint if
// a target has lost what that has passed, and keeps the targets in it from then on.
func BindCheckpoint(ctx context.Context, res *service.Resources, targets Targets) error {
	feed := FeedOf(res)
	manager, known := unwrap(res).(Manager)
	// A command has done this before it created anything. Dead letters are the user's to delete.
	if feed == nil || !known || EscortOf(res).Target != nil || IsAside(res) {
		return nil
	}
	store := feed.store
	if held, is := store.(*checkpoint.HeldFile); is {
		store = held.File // the lock is the input's to take, and to release
	}
	earlier, err := checkpoint.Peek(ctx, store)
	if err != nil {
		return err
	}
	path := strings.Join(manager.Path(), ".")
	loss, err := targets.Resume(ctx, earlier.Outputs[path])
	if loss != "" {
		return feed.Refuse("has passed what the target no longer holds: "+loss, "")
	}
	if err == nil {
		feed.outputs.Store(path, targets.Identities)
	}
	return err
}

// currentOutputs leaves out an output that has seen no target yet, whose stored ones so stay.
func (f *Feed) currentOutputs() checkpoint.Outputs {
	current := checkpoint.Outputs{}
	for path, identify := range f.outputs.Range {
		if identities := identify.(func() []string)(); len(identities) > 0 {
			current[path.(string)] = identities
		}
	}
	return current
}
