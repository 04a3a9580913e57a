package bulk

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// guard keeps one attempt from storing a document in a data stream twice. The
// server refuses a repeated id only within one backing index, so the others
// are asked before the write, and again after it if a rollover came between.
type guard struct {
	writer  *Writer
	ops     []*Op
	watches []watch
	held    map[int]answer // by position, for what is stored already and so is not sent
}

// watch is the creates of one attempt that go to one name.
type watch struct {
	target    *target
	view      *streamView // nil if the name was no stream before the write
	positions []int
}

// guard makes each index operation on a data stream a create, and looks up those that may be repeats.
func (w *Writer) guard(ops []*Op) (*guard, error) {
	g := &guard{writer: w, ops: ops, held: map[int]answer{}}
	for t, positions := range g.createsByTarget() {
		since := time.Now()
		if !slices.ContainsFunc(positions, func(i int) bool { return ops[i].uncertain }) {
			since = since.Add(-viewLifetime)
		}
		view, watched, err := w.viewOf(t, since)
		if err != nil {
			return nil, err
		}
		if !watched {
			continue
		}
		g.watches = append(g.watches, watch{t, view, positions})
		for _, i := range positions {
			ops[i].watched = true
		}
		if err := g.holdRepeats(t, view, positions); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// createsByTarget leaves out ids that were made here and have never been sent.
func (g *guard) createsByTarget() map[*target][]int {
	creates := map[*target][]int{}
	var t *target
	var isStream bool
	for i, op := range g.ops {
		if op.Action != Create && !op.mayBecomeCreate() {
			continue
		}
		if t == nil || t.name != op.Index {
			t = g.writer.targetOf(op.Index)
			isStream = g.writer.isDataStream(t)
		}
		if isStream {
			op.becomeCreate()
		}
		if op.Action == Create && op.ID != "" && (op.uncertain || !op.generatedID) {
			creates[t] = append(creates[t], i)
		}
	}
	return creates
}

func (op *Op) mayBecomeCreate() bool { return op.Action == Index && !op.Options.conditional() }

func (op *Op) becomeCreate() { op.Action, op.repeat = Create, max(op.repeat, harmless) }

func (g *guard) holdRepeats(t *target, view *streamView, positions []int) error {
	if view == nil || len(view.earlier()) == 0 {
		return nil
	}
	copies, err := g.copiesOf(t, view, positions)
	if err != nil {
		return err
	}
	var surplus []storedCopy
	for i, stored := range copies {
		a, same := g.judgeRepeat(i, stored)
		g.held[i] = a
		switch last := stored[len(stored)-1]; {
		// A killed run could not check its last writes, and under such an id every later copy is one of those.
		case g.ops[i].isNamedByID():
			surplus = append(surplus, stored[1:]...)
		// A run that was killed, or an attempt whose reply was lost, could not check its write.
		case len(same) > 1 && same[len(same)-1] == last.index:
			surplus = append(surplus, last)
		}
	}
	return g.remove(surplus, func(i int, failure answer) { g.held[i] = failure })
}

// send sends the operations that are not held back, and returns an answer for every one.
func (g *guard) send(send func([]*Op) ([]answer, error)) ([]answer, error) {
	if len(g.held) == 0 {
		return send(g.ops)
	}
	answers := make([]answer, len(g.ops))
	var ops []*Op
	var positions []int
	for i, op := range g.ops {
		var held bool
		if answers[i], held = g.held[i]; !held {
			ops, positions = append(ops, op), append(positions, i)
		}
	}
	if len(ops) == 0 {
		return answers, nil
	}
	sent, err := send(ops)
	for n := range sent {
		answers[positions[n]] = sent[n]
	}
	return answers, err
}

// review corrects the answers by what they tell of their streams.
func (g *guard) review(answers []answer) error {
	for i, op := range g.ops {
		if a := &answers[i]; a.failure != nil && op.mayBecomeCreate() && cluster.TakesOnlyCreates(a.failure) {
			t := g.writer.targetOf(op.Index)
			t.mu.Lock()
			t.isStream = true
			t.mu.Unlock()
			a.failure = retry.Transient(fmt.Errorf("%q is a data stream, so the action becomes create", op.Index))
		}
	}
	for _, watch := range g.watches {
		if err := g.undoRepeats(watch, answers); err != nil {
			return err
		}
	}
	return nil
}

// undoRepeats removes what went into a new backing index although an older one has its id.
func (g *guard) undoRepeats(watch watch, answers []answer) error {
	t := watch.target
	if at := slices.IndexFunc(watch.positions, func(i int) bool { return answers[i].status == http.StatusCreated }); at >= 0 && watch.view == nil {
		t.learn(answers[watch.positions[at]].StoredIndex)
	}
	var overtaken []int
	for _, i := range watch.positions {
		a := &answers[i]
		if a.status == http.StatusCreated && cluster.IsBackingIndex(a.StoredIndex) &&
			(watch.view == nil || !slices.Contains(watch.view.indices, a.StoredIndex)) {
			overtaken = append(overtaken, i)
		}
	}
	t.mu.Lock()
	// A view that was made while this request was under way may not have counted what it put into an earlier index.
	if t.view != nil && t.view != watch.view {
		t.outdated = t.outdated || slices.ContainsFunc(watch.positions, func(i int) bool {
			return answers[i].status == http.StatusCreated && slices.Contains(t.view.earlier(), answers[i].StoredIndex)
		})
	}
	t.mu.Unlock()
	if len(overtaken) == 0 {
		return nil
	}
	view, _, err := g.writer.viewOf(t, time.Now())
	if view == nil && err == nil { // to a user without the right, a server may say that the name stands for nothing
		t.mu.Lock()
		t.giveUp(g.writer, errors.New("the server does not list it for this user, who may lack the privilege read on it"))
		t.mu.Unlock()
	}
	if view == nil || len(view.earlier()) == 0 {
		return err
	}
	copies, err := g.copiesOf(t, view, overtaken)
	if err != nil {
		return err
	}
	var surplus []storedCopy
	for i, stored := range copies {
		ours := answers[i].StoredIndex
		older := slices.DeleteFunc(stored, func(c storedCopy) bool {
			return slices.Index(view.indices, c.index) >= slices.Index(view.indices, ours)
		})
		if len(older) > 0 {
			answers[i], _ = g.judgeRepeat(i, older)
			surplus = append(surplus, storedCopy{position: i, index: ours})
		}
	}
	return g.remove(surplus, func(i int, failure answer) { answers[i] = failure })
}

// judgeRepeat gives the answer that the server would if all copies were in one
// index. It also returns the indices whose copy is the same document.
func (g *guard) judgeRepeat(i int, copies []storedCopy) (verdict answer, same []string) {
	op := g.ops[i]
	for n, stored := range copies {
		a := answer{status: http.StatusConflict, explained: true, Details: Details{StoredIndex: stored.index}, failure: &cluster.Error{
			Status: http.StatusConflict, Type: "version_conflict_engine_exception",
			Reason: fmt.Sprintf("[%s]: document already exists in %s", op.ID, stored.index),
		}}
		if a.alreadySo = op.generatedID || op.isNamedByID(); !a.alreadySo {
			g.writer.compare(op, &a, stored.index, stored.document)
		}
		if a.alreadySo {
			same = append(same, stored.index)
		}
		if n == 0 || (a.alreadySo && !verdict.alreadySo) {
			verdict = a
		}
	}
	return verdict, same
}

// remove deletes copies from their backing indices, and tells failed of those that stay.
func (g *guard) remove(copies []storedCopy, failed func(position int, a answer)) error {
	w := g.writer
	for chunk := range slices.Chunk(copies, idsPerLookUp) {
		deletes := make([]*Op, len(chunk))
		for n, stored := range chunk {
			op := g.ops[stored.position]
			deletes[n] = &Op{Action: Delete, Index: stored.index, ID: op.ID, Routing: op.Routing, Options: &noOptions}
		}
		var answers []answer
		err := w.client.Retry().Do(w.ctx, func() (err error) {
			answers, err = w.sendBulk(deletes)
			if busy := slices.IndexFunc(answers, func(a answer) bool { return retry.IsTransient(a.failure) }); busy >= 0 {
				return answers[busy].failure
			}
			return err
		})
		if w.mustStop(err) {
			return err
		}
		for n, stored := range chunk {
			cause := err
			if err == nil {
				cause = answers[n].failure
			}
			if cause != nil {
				failed(stored.position, answer{status: http.StatusConflict, explained: true, failure: fmt.Errorf(
					"the stream rolled over during the write and now holds this id twice; the copy in %s could not be removed: %s", stored.index, cause.Error())})
			}
		}
	}
	return nil
}
