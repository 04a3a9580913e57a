// Package checkpoint keeps an input's position across runs.
//
// It does not order acknowledgements: the caller moves the position in read
// order, and only past messages that the output has confirmed.
package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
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
	fail     func(error)

	moved chan struct{}
	stop  context.CancelFunc // ends the background saver once it is idle
	abort context.CancelFunc // also interrupts its save
	done  chan struct{}

	mu      sync.Mutex // guards current
	current json.RawMessage

	saving sync.Mutex // held across a save, so that saves land in order; guards saved
	saved  json.RawMessage
}

// Open loads the checkpoint in store, or refuses it with a *RefusedError. It
// also writes it, so that an unwritable place shows before any data moves.
// If a save in the background fails, fail is called once and should end the run.
func Open[P any](ctx context.Context, store Store, identity Identity, fail func(error)) (*Checkpoint[P], error) {
	c := &Checkpoint[P]{store: store, identity: identity, fail: fail, moved: make(chan struct{}, 1), done: make(chan struct{})}
	if err := c.load(ctx); err != nil {
		return nil, err
	}
	if err := c.write(ctx, c.current); err != nil {
		return nil, err
	}
	saves, abort := context.WithCancel(context.WithoutCancel(ctx))
	running, stop := context.WithCancel(saves)
	c.stop, c.abort = stop, abort
	go c.saveOnMove(running, saves)
	return c, nil
}

func (c *Checkpoint[P]) load(ctx context.Context) error {
	data, found, err := c.store.Load(ctx)
	if err != nil {
		return fmt.Errorf("checkpoint %s cannot be read: %w", c.store, err)
	}
	if !found {
		return nil
	}
	if c.current, err = storedPosition(c.store, data, c.identity); err != nil || c.current == nil {
		return err
	}
	c.start = new(P)
	if err := decodeStrictly(c.current, c.start); err != nil {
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
	c.mu.Lock()
	c.current = encoded
	c.mu.Unlock()
	select {
	case c.moved <- struct{}{}:
	default:
	}
}

// Save stores the position now, unless it is stored already.
func (c *Checkpoint[P]) Save(ctx context.Context) error {
	if c == nil {
		return nil
	}
	c.saving.Lock()
	defer c.saving.Unlock()
	c.mu.Lock()
	position := c.current
	c.mu.Unlock()
	if bytes.Equal(position, c.saved) {
		return nil
	}
	return c.write(ctx, position)
}

// Close stops the background saves and stores the last position.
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
	return c.Save(ctx)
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

func (c *Checkpoint[P]) write(ctx context.Context, position json.RawMessage) error {
	identity := c.identity
	if identity.CurrentTarget != nil {
		identity.Target = identity.CurrentTarget()
	}
	data, err := json.Marshal(record{Version: formatVersion, Identity: identity, Position: position})
	if err == nil {
		err = c.store.Save(ctx, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("checkpoint %s cannot be written: %w", c.store, err)
	}
	c.saved = position
	return nil
}
