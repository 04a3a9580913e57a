package bulk

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// deliver sends the operations of one request until each has its result. What
// it cannot overcome stops the writer, so that nothing overtakes them.
func (w *Writer) deliver(ops []*Op) {
	most := len(ops)
	err := w.client.Retry().Do(w.ctx, func() error {
		atStart := len(ops)
		for len(ops) > 0 {
			piece := w.fitting(ops[:min(most, len(ops))])
			again, fault := w.attempt(piece)
			if errors.Is(fault, errSplit) {
				most = (len(piece) + 1) / 2
				continue
			}
			ops, most = slices.Concat(again, ops[len(piece):]), min(2*most, atStart)
			if fault != nil && len(ops) < atStart {
				return retry.AfterProgress(fault)
			} else if fault != nil {
				return fault
			}
		}
		return nil
	})
	if err != nil {
		w.cancel(err)
		for _, op := range ops {
			op.Outcome, op.Err = Unconfirmed, context.Cause(w.ctx)
		}
		w.finish(ops)
	}
}

// fitting is the start of ops that fits the request size as it is now.
func (w *Writer) fitting(ops []*Op) []*Op {
	w.mu.Lock()
	room := w.size.now
	w.mu.Unlock()
	for i, op := range ops {
		if room -= op.size(); room < 0 {
			return ops[:max(i, 1)]
		}
	}
	return ops
}

var errSplit = errors.New("the request must be split")

// attempt sends ops once. It finishes those that got their result, and returns
// the others with the reason why they did not.
func (w *Writer) attempt(ops []*Op) (again []*Op, fault error) {
	if err := w.pace.Wait(w.ctx, len(ops)); err != nil {
		return ops, err
	}
	w.fitTimeSeries(ops)
	bytes := 0
	for _, op := range ops {
		bytes += op.size()
	}
	send := w.sendBulk
	if w.conf.Single {
		send = w.sendSingle
	}
	started := time.Now()
	guard, err := w.guard(ops)
	if err != nil {
		return ops, err
	}
	answers, err := guard.send(send)
	elapsed := time.Since(started)

	tooLarge := cluster.ClassOf(err) == cluster.TooLarge
	switch malformed := cluster.StatusOf(err) == http.StatusBadRequest; {
	case err == nil:
		if err := guard.review(answers); err != nil {
			return ops, err
		}
		w.learnTimeSeries(ops, answers)
	case (tooLarge || malformed) && len(ops) > 1: // halving finds the one to blame
		if tooLarge {
			w.mu.Lock()
			w.size.tooLarge(bytes)
			w.mu.Unlock()
		}
		return ops, errSplit
	case tooLarge || malformed || retry.IsTransient(err):
		answers = slices.Repeat([]answer{{status: cluster.StatusOf(err), failure: err, wholeRequest: true}}, len(ops))
	default:
		return ops, err
	}
	again, fault = w.settle(ops, answers)

	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case fault == nil:
		w.concurrency.answered(bytes, elapsed, len(w.ready) > 0)
		w.size.taken()
	case cluster.OutOfRoom(fault):
		w.size.noRoom(bytes)
		w.concurrency.pushedBack()
	case cluster.Throttled(fault):
		w.concurrency.pushedBack()
	}
	return again, fault
}

// settle finishes each operation whose answer is final.
func (w *Writer) settle(ops []*Op, answers []answer) (again []*Op, fault error) {
	if err := w.explainConflicts(ops, answers); err != nil {
		return ops, err
	}
	done := make([]*Op, 0, len(ops))
	var repeated map[uint64]bool
	for i, op := range ops {
		// What shared the request with an operation that must be repeated is repeated after it.
		if repeated[op.document] {
			again = append(again, op)
			continue
		}
		failure := op.judge(&answers[i])
		if failure == nil && !op.simplify(&answers[i]) {
			done = append(done, op)
			continue
		}
		again = append(again, op)
		if failure != nil && (fault == nil || !retry.IsTransient(failure)) {
			fault = failure
		}
		if op.document != 0 {
			if repeated == nil {
				repeated = map[uint64]bool{}
			}
			repeated[op.document] = true
		}
	}
	w.finish(done)
	return again, fault
}
