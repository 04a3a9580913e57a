package request

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
	"github.com/esferry/esferry/internal/retry"
)

var errSplit = errors.New("the call must be split")

// answer is what one attempt heard about one operation.
type answer struct {
	status  int
	failure error
	details gjson.Result
}

// deliver makes a call until each of its operations is done. It returns only what must stop the sender.
func (s *Sender) deliver(t Target, ops []*Operation) error {
	err := s.client.Retry().Do(s.ctx, func() error {
		answers, err := s.attempt(t, ops)
		if err != nil {
			return err
		}
		fault, before := settle(t, ops, answers), len(ops)
		if ops = slices.DeleteFunc(slices.Clone(ops), func(op *Operation) bool { return op.Done }); len(ops) == 0 {
			return nil
		} else if len(ops) < before {
			return retry.AfterProgress(fault)
		} else if len(ops) > 1 && cluster.OutOfRoom(fault) {
			return errSplit
		}
		return fault
	})
	if !errors.Is(err, errSplit) {
		return err
	}
	if err := s.deliver(t, ops[:len(ops)/2]); err != nil {
		return err
	}
	return s.deliver(t, ops[len(ops)/2:])
}

func (s *Sender) attempt(t Target, ops []*Operation) ([]answer, error) {
	req := s.request(t, ops)
	reply, err := s.client.Send(s.ctx, req)
	if s.ctx.Err() != nil && err != nil {
		return nil, s.ctx.Err()
	}
	itemised := s.hasItems(t)
	// These APIs check the whole body before they apply any of it, so halving finds the item to blame.
	if len(ops) > 1 && (cluster.ClassOf(err) == cluster.TooLarge || (itemised && reply.Status == http.StatusBadRequest)) {
		return nil, errSplit
	}
	body := gjson.ParseBytes(reply.Body)
	if err == nil && (itemised || body.Type == gjson.JSON) && t.answersInJSON() {
		if problem := rawjson.Check(reply.Body); problem != nil {
			err = cluster.Garbled(req, problem)
		}
	}
	switch {
	case err == nil && itemised:
		answers, problem := readItems(t, body, ops)
		if problem == nil {
			return answers, nil
		}
		err = cluster.Garbled(req, problem)
	case err == nil, t.api.isByQuery() && body.Get("failures.0").Exists(): // whatever the status, part of it was applied
		if hidden := t.api.hiddenFailure(body); hidden != nil {
			err = fmt.Errorf("%v: %w", t, hidden)
		}
	}
	for _, op := range ops {
		if op.wholeReply = reply.Body; err != nil {
			op.wholeReply = nil
		}
	}
	whole := answer{status: reply.Status, failure: err}
	if t.api.isDocument() && !t.api.is("_source") {
		whole.details = body
	}
	return slices.Repeat([]answer{whole}, len(ops)), nil
}

// answersInJSON is false where a reply may be a table, or text of the user's.
func (t Target) answersInJSON() bool { return !t.api.is("_cat") && !t.query.Has("format") }

func readItems(t Target, reply gjson.Result, ops []*Operation) ([]answer, error) {
	isBulk, list := t.api.is("_bulk"), "responses"
	if isBulk {
		list = "items"
	}
	items := reply.Get(list).Array()
	if len(items) != len(ops) {
		return nil, fmt.Errorf("it has %d %s, not %d", len(items), list, len(ops))
	}
	answers := make([]answer, len(ops))
	for i, item := range items {
		if ops[i].item = item.Raw; isBulk {
			item = item.Get("*") // the one key is the action
		}
		a := answer{status: int(item.Get("status").Int()), details: item}
		switch failure := item.Get("error"); {
		case a.status == 0:
			return nil, fmt.Errorf("item %d has no status", i+1)
		case failure.Exists(), a.status/100 != 2:
			a.failure = cluster.ItemError(a.status, failure)
		case item.Get("failure_store").Str == "used":
			a.failure = cluster.ErrDiverted
		default:
			a.failure = t.api.hiddenFailure(item)
		}
		answers[i] = a
	}
	return answers, nil
}

// settle ends each operation whose answer is final, and returns why the others must be sent again.
func settle(t Target, ops []*Operation, answers []answer) (fault error) {
	// Sending an operation again must not put it after one on the same
	// document that was applied, or may have been, and cannot follow it again.
	blocked := make([]bool, len(ops))
	fixed := map[string]bool{}
	for i, op := range slices.Backward(ops) {
		blocked[i] = fixed[op.document]
		applied := answers[i].failure == nil
		if op.document != "" && ((applied && op.conditional) || (!op.repeatable && (applied || cluster.MayHaveApplied(answers[i].failure)))) {
			fixed[op.document] = true
		}
	}
	repeated := map[string]bool{}
	for i, op := range ops {
		a := answers[i]
		if repeated[op.document] { // it follows an operation that is sent again
			op.uncertain = op.uncertain || a.failure == nil || cluster.MayHaveApplied(a.failure)
			continue
		}
		again := op.judge(t, a)
		switch {
		case again == nil:
			continue
		case blocked[i] && retry.IsTransient(again) && op.uncertain:
			op.reject(cluster.OutcomeUnknown(again))
			continue
		case blocked[i] && retry.IsTransient(again):
			op.reject(fmt.Errorf("%w; not sent again, as a later operation on this document has been applied", again))
			continue
		case fault == nil || !retry.IsTransient(again):
			fault = again
		}
		if op.document != "" {
			repeated[op.document] = true
		}
	}
	return fault
}

// judge ends op and returns nil, or returns why it has no outcome yet.
func (op *Operation) judge(t Target, a answer) error {
	op.Status, op.Effect, op.Version = a.status, a.details.Get("result").Str, a.details.Get("_version").Int()
	op.Index, op.ID = cmp.Or(a.details.Get("_index").Str, op.Index), cmp.Or(a.details.Get("_id").Str, op.ID)
	if a.failure == nil {
		op.Done = true
		return nil
	}
	absent, deletes := a.status == http.StatusNotFound, strings.EqualFold(op.Action, http.MethodDelete)
	lost := cluster.MayHaveApplied(a.failure)
	if cluster.MayBeOwnFault(a.failure) {
		op.errors500++
	}
	switch {
	case absent && deletes && (op.uncertain || op.Effect == "not_found" || (t.api.is("_bulk") && !a.details.Get("error").Exists())):
		op.Done, op.AlreadySo = true, true
		if op.item == "" {
			op.wholeReply = []byte(cmp.Or(a.details.Raw, "{}"))
		}
	case cluster.ClassOf(a.failure) == cluster.Denied:
		return retry.Permanent(a.failure)
	case lost && !op.repeatable:
		op.reject(cluster.OutcomeUnknown(a.failure))
	case retry.IsTransient(a.failure) && op.errors500 < cluster.AttemptsAt500:
		op.uncertain = op.uncertain || lost
		return a.failure
	case op.uncertain && !t.onlyReads() && (absent || a.status == http.StatusConflict || cluster.AlreadyExists(a.failure)):
		op.reject(fmt.Errorf("%w, as this may be the effect of an earlier attempt: %w", cluster.ErrOutcomeUnknown, a.failure))
	default:
		op.reject(a.failure)
	}
	return nil
}
