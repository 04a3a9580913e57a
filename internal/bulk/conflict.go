package bulk

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
	"github.com/esferry/esferry/internal/rebuilt"
	"github.com/esferry/esferry/internal/retry"
)

// explainConflicts finds out which refused writes met their own document.
func (w *Writer) explainConflicts(ops []*Op, answers []answer) error {
	var asked []int
	var addresses []cluster.Address
	for i, op := range ops {
		switch a := &answers[i]; {
		case a.status != http.StatusConflict, a.explained:
		case op.generatedID, op.isNamedByID():
			a.alreadySo = true
		case op.Action == Create, op.Action == Index && op.Options.IfSeqNo != nil && op.uncertain:
			asked = append(asked, i)
			address := op.addressIn(cmp.Or(a.conflictIn, op.Index))
			address.ID = cmp.Or(op.ID, cluster.ConflictingID(a.failure))
			addresses = append(addresses, address)
		}
	}
	defer w.outdateLookups() // for the rollover guard, which may meet what this request has written
	if len(asked) == 0 {
		return nil
	}
	stored, err := w.client.Get(w.ctx, addresses)
	if w.ctx.Err() != nil || retry.GaveUp(err) {
		return cmp.Or(err, w.ctx.Err())
	}
	w.outdateLookups()
	for n, i := range asked {
		if err != nil {
			answers[i].failure = cannotCompare(answers[i].failure, err)
		} else {
			w.compare(ops[i], &answers[i], addresses[n].Index, stored[n])
		}
	}
	return nil
}

func (op *Op) addressIn(index string) cluster.Address {
	return cluster.Address{Index: index, ID: op.ID, Routing: op.Routing}
}

func (w *Writer) compare(op *Op, a *answer, index string, stored cluster.Stored) {
	switch source := stored.Source; {
	case stored.Err != nil:
		a.failure = cannotCompare(a.failure, stored.Err)
	case !stored.Found && op.Action == Create:
		a.failure = retry.Transient(fmt.Errorf("%w; that document is gone again", a.failure))
	case len(source) == 0:
		a.failure = cannotCompare(a.failure, errors.New("it has no _source"))
	default:
		same, err := w.isStoredAs(op, index, source)
		switch a.alreadySo = same; {
		case same:
		case w.mustStop(err):
			w.cancel(err)
			a.failure = retry.Transient(err)
		case err != nil:
			a.failure = fmt.Errorf("%w; the stored document differs from this one, and whether the index itself has changed it could not be learnt: %s", a.failure, err.Error())
		default:
			a.failure = fmt.Errorf("%w; the stored document differs from this one", a.failure)
		}
	}
}

// isStoredAs reports whether stored is what the index makes of op's document. The error says why a no is in doubt.
func (w *Writer) isStoredAs(op *Op, index string, stored []byte) (bool, error) {
	if rawjson.Same(stored, op.Body) {
		return true, nil
	}
	known := lookupOf[*rebuilt.Form](&w.forms, index)
	var pipelineErr error
	matches := func(form *rebuilt.Form) (same bool) {
		sieve := rebuilt.Between(form, nil)
		kept, sent := sieve.Keep(stored), sieve.Keep(op.Body)
		if same = kept.Same(sent); !same && kept.Contains(sent) {
			same, pipelineErr = w.hasPipeline(op, index)
		}
		return same
	}
	if form, found := known.last(); found && matches(form) {
		return true, nil
	}
	// The mapping may have gained the document's fields since.
	form, err := known.current(func() (*rebuilt.Form, error) {
		indices, err := rebuilt.Describe(w.ctx, w.client, index)
		return indices[index].Form, err
	})
	same := matches(form)
	return same, cmp.Or(err, pipelineErr)
}

func cannotCompare(conflict, cause error) error {
	return fmt.Errorf("%w; the stored document could not be read to see if it is the same: %s", conflict, cause.Error())
}

// mayAddFields is false only if no ingest pipeline stands between op and the index.
func (w *Writer) mayAddFields(op *Op, index string) bool {
	has, err := w.hasPipeline(op, index)
	return has || err != nil
}

func (w *Writer) hasPipeline(op *Op, index string) (bool, error) {
	if name := op.Options.Pipeline; name != "" && name != cluster.NoPipeline {
		return true, nil
	}
	known := lookupOf[bool](&w.pipelines, index)
	if has, found := known.last(); found {
		return has, nil
	}
	return known.current(func() (has bool, err error) {
		reply, err := w.client.Do(w.ctx, cluster.Request{
			Method: http.MethodGet,
			Path:   cluster.Path(index, "_settings"),
			Query:  url.Values{"filter_path": {"*.settings.index.default_pipeline,*.settings.index.final_pipeline"}},
		})
		for _, name := range gjson.GetBytes(reply.Body, "*.settings.index").Map() {
			has = has || name.Str != cluster.NoPipeline
		}
		return has, err
	})
}
