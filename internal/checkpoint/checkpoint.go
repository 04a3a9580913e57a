// Package checkpoint keeps an input's position across runs.
//
// It does not order acknowledgements: the caller moves the position in read
// order, and only past messages that the output has confirmed.
package checkpoint

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

// savePause is the rest after each background save. It bounds the cost of a
// busy run, and keeps the stored position less than a second behind.
const savePause = 250 * time.Millisecond

// Checkpoint holds a position of type P, which is stored as JSON. Its methods
// are safe for concurrent use. A nil *Checkpoint stands for "none configured":
// it has no position and saves nothing.
type Checkpoint[P any] struct {
	store    Store
	identity Identity
	start    *P
	earlier  Earlier
	fail     func(error)

	moved chan struct{}
	stop  context.CancelFunc // ends the background saver once it is idle
	abort context.CancelFunc // also interrupts its save
	done  chan struct{}

	mu      sync.Mutex // guards latest and current
	latest  any        // the last position, which waits for Agree while there are marks
	current state

	saving sync.Mutex // held across a save, so that saves land in order; guards all below
	saved  []byte
	void   error // why the position is of no more use
}

// state is what a save stores. Its parts are replaced, never changed.
type state struct {
	position any // nil, a P or its JSON
	marks    Marks
	seed     string
}

// Open loads the checkpoint in store, or refuses it with a *RefusedError. It
// also writes it, so that an unwritable place shows before any data moves.
// If a save in the background fails, fail is called once and should end the run.
func Open[P any](ctx context.Context, store Store, identity Identity, fail func(error)) (*Checkpoint[P], error) {
	c := &Checkpoint[P]{store: store, identity: identity, fail: fail, moved: make(chan struct{}, 1), done: make(chan struct{})}
	err := c.load(ctx)
	if err == nil {
		err = c.save(ctx, never)
	}
	if err != nil {
		store.Release()
		return nil, err
	}
	saves, abort := context.WithCancel(context.WithoutCancel(ctx))
	running, stop := context.WithCancel(saves)
	c.stop, c.abort = stop, abort
	go c.saveOnMove(running, saves)
	return c, nil
}

func (c *Checkpoint[P]) load(ctx context.Context) error {
	stored, err := loadRecord(ctx, c.store)
	if err != nil || stored == nil {
		return err
	}
	c.earlier, c.current = stored.earlier(), state{marks: stored.Marks, seed: stored.Seed}
	if stored.Position == nil {
		return nil // the run that wrote it confirmed nothing, so it binds no later run
	}
	if err := stored.checkIdentity(c.store, c.identity); err != nil {
		return err
	}
	c.start, c.latest, c.current.position = new(P), stored.Position, stored.Position
	if err := decodeStrictly(stored.Position, c.start); err != nil {
		return corrupt(c.store, err)
	}
	return nil
}

// Start returns the position that was stored when the checkpoint was opened.
func (c *Checkpoint[P]) Start() (position P, found bool) {
	if c == nil || c.start == nil {
		return position, false
	}
	return *c.start, true
}

// Refuse returns the error for a position that does not fit the source as it
// is now. The reason completes "checkpoint NAME ...". It is for a checkpoint
// whose Start found a position.
func (c *Checkpoint[P]) Refuse(reason string) error {
	return &RefusedError{Name: c.store.String(), Reason: reason}
}

// Move sets the position, which is saved within a second. It is encoded before
// Move returns, so the caller may go on changing maps and slices in it.
func (c *Checkpoint[P]) Move(position P) {
	if c == nil {
		return
	}
	encoded, err := json.Marshal(position)
	if err != nil {
		c.fail(fmt.Errorf("checkpoint %s cannot be encoded: %w", c.store, err))
		return
	}
	c.moveTo(json.RawMessage(encoded))
}

// MoveFrozen is Move for a position that never changes afterwards. It is
// encoded only if it is saved, which suits a large one that moves often.
func (c *Checkpoint[P]) MoveFrozen(position P) {
	if c != nil {
		c.moveTo(position)
	}
}

func (c *Checkpoint[P]) moveTo(position any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest = position; len(c.current.marks) == 0 {
		c.current.position = position
		c.saveSoon()
	}
}

func (c *Checkpoint[P]) saveSoon() {
	select {
	case c.moved <- struct{}{}:
	default:
	}
}

// Seed returns a random text that is the same in every run of this checkpoint.
// It is stored before it is first returned.
func (c *Checkpoint[P]) Seed(ctx context.Context) (string, error) {
	c.mu.Lock()
	if c.current.seed == "" {
		c.current.seed = rand.Text()
	}
	seed := c.current.seed
	c.mu.Unlock()
	return seed, c.Save(ctx)
}

// Save stores the position now, unless it is stored already.
func (c *Checkpoint[P]) Save(ctx context.Context) error {
	if c == nil {
		return nil
	}
	return c.save(ctx, ifChanged)
}

// checking says when a save first has the target checked.
type checking int

const (
	never checking = iota
	ifChanged
	always
)

func (c *Checkpoint[P]) save(ctx context.Context, when checking) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	if c.void != nil {
		return c.void
	}
	// The position is taken first, so that the check covers all that it has passed.
	stored, err := c.record()
	data := stored.encode()
	if check := c.identity.CheckTarget; err == nil && check != nil && (when == always || when == ifChanged && !bytes.Equal(data, c.saved)) {
		failure := check(ctx)
		if _, void := errors.AsType[voidError](failure); void {
			c.void, stored.Void = failure, failure.Error()
			data = stored.encode()
		} else if failure != nil {
			return failure
		}
	}
	if err == nil && !bytes.Equal(data, c.saved) {
		err = c.store.Save(ctx, data)
	}
	if err != nil {
		return errors.Join(c.void, fmt.Errorf("checkpoint %s cannot be written: %w", c.store, err))
	}
	c.saved = data
	return c.void
}

// Close stops the background saves, stores the last position and releases the store.
func (c *Checkpoint[P]) Close(ctx context.Context) error {
	if c == nil {
		return nil
	}
	// A save under way is let finish: interrupted, it could still reach a
	// remote store after the last one, and move the position back.
	defer c.abort()
	defer context.AfterFunc(ctx, c.abort)()
	c.stop()
	<-c.done
	defer c.store.Release()
	return c.save(ctx, always)
}

func (c *Checkpoint[P]) saveOnMove(running, saves context.Context) {
	defer close(c.done)
	for {
		select {
		case <-c.moved:
		case <-running.Done():
			return
		}
		if err := c.Save(saves); err != nil {
			if running.Err() == nil { // otherwise Close tries again, and reports
				c.fail(err)
			}
			return
		}
		select {
		case <-time.After(savePause):
		case <-running.Done():
			return
		}
	}
}

func (c *Checkpoint[P]) record() (stored record, err error) {
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	stored = record{Version: formatVersion, Identity: c.identity, Seed: current.seed, Marks: current.marks}
	if stored.CurrentTarget != nil {
		stored.Target = stored.CurrentTarget()
	}
	stored.Outputs = Outputs{}
	maps.Copy(stored.Outputs, c.earlier.Outputs)
	if stored.CurrentOutputs != nil {
		maps.Copy(stored.Outputs, stored.CurrentOutputs())
	}
	if current.position != nil {
		stored.Position, err = json.Marshal(current.position)
	}
	return stored, err
}
