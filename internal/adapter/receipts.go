package adapter

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// When another project's output fails, Benthos may not say for which message,
// and the input replays its whole batch to every output. Receipts keep ours from
// writing a message again, under a new id or with a script that runs twice.

// receipt says that an output has taken a message on.
type receipt struct {
	output  *Reporter
	message *service.Message
	replays []int // that it stands for; a twin in the same one is a message of its own
	write   *Write
	at      int // among that write's Fresh
}

// Write is one batch on its way through an output.
type Write struct {
	// Fresh are the messages that the output has not had before.
	Fresh service.MessageBatch

	receipts []*receipt // for each message of the batch; nil if all are fresh
	done     chan struct{}
	failures []error // of Fresh, once done is closed
}

// Take starts the write of a batch. Outcomes must follow.
func (r *Reporter) Take(batch service.MessageBatch) *Write {
	w := &Write{Fresh: batch, done: make(chan struct{})}
	if !slices.ContainsFunc(batch, isReplayable) {
		return w
	}
	w.Fresh, w.receipts = make(service.MessageBatch, 0, len(batch)), make([]*receipt, len(batch))
	supervision, _ := r.job.Supervision()
	issued := make([]receipt, len(batch))
	for i, msg := range batch {
		own := &issued[i]
		*own = receipt{output: r, message: msg, write: w, at: len(w.Fresh)}
		if w.receipts[i] = own; isReplayable(msg) {
			w.receipts[i] = OriginOf(msg).file(own, supervision.Unsplit)
		}
		if w.receipts[i] == own {
			w.Fresh = append(w.Fresh, msg)
		}
	}
	return w
}

// Outcomes takes the failures of Fresh, and returns those of the whole batch, as Report wants them.
func (w *Write) Outcomes(failures []error) []error {
	w.failures = failures
	close(w.done)
	if len(w.Fresh) >= len(w.receipts) {
		return failures
	}
	all := make([]error, len(w.receipts))
	for i, r := range w.receipts {
		if <-r.write.done; r.write.failures != nil {
			all[i] = r.write.failures[r.at]
		}
	}
	return all
}

func isReplayable(msg *service.Message) bool {
	origin := OriginOf(msg)
	return origin != nil && origin.replayable
}

// file returns the receipt for the same message from another replay, or else keeps and returns own.
// A message that cannot have been split is the same whatever it holds, such as the time.
func (o *Origin) file(own *receipt, unsplit bool) *receipt {
	replay := replayOf(own.message)
	if !own.message.HasBytes() { // encoding it would race with the output
		own.message = own.message.Copy()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	at := -1
	// Until a replay there is nothing to find, and a message may have a million parts.
	if o.replayed = o.replayed || replay != 0; o.replayed {
		at = slices.IndexFunc(o.receipts, func(r *receipt) bool {
			return r.output == own.output && !slices.Contains(r.replays, replay) && (unsplit || same(r.message, own.message))
		})
	}
	if at < 0 {
		at, o.receipts = len(o.receipts), append(o.receipts, own)
	}
	o.receipts[at].replays = append(o.receipts[at].replays, replay)
	return o.receipts[at]
}

func same(a, b *service.Message) bool {
	bodyA, _ := a.AsBytes()
	bodyB, _ := b.AsBytes()
	return bytes.Equal(bodyA, bodyB) && (a.GetError() == nil) == (b.GetError() == nil) && reflect.DeepEqual(metadataOf(a), metadataOf(b))
}

func metadataOf(msg *service.Message) map[string]any {
	metadata := map[string]any{}
	_ = msg.MetaWalkMut(func(key string, value any) error {
		metadata[key] = value
		return nil
	})
	delete(metadata, MetaFallbackError) // which may differ for the same message
	return metadata
}
