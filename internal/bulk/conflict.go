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
			addresses = append(addresses, op.addressIn(cmp.Or(a.conflictIn, op.Index)))
		}
	}
	if len(asked) == 0 {
		return nil
	}
	stored, err := w.client.Get(w.ctx, addresses)
	if w.ctx.Err() != nil || retry.GaveUp(err) {
		return cmp.Or(err, w.ctx.Err())
	}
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
	case rawjson.Same(source, op.Body), rawjson.Contains(source, op.Body) && w.mayAddFields(op, index):
		a.alreadySo = true
	default:
		a.failure = fmt.Errorf("%w; the stored document differs from this one", a.failure)
	}
}

func cannotCompare(conflict, cause error) error {
	return fmt.Errorf("%w; the stored document could not be read to see if it is the same: %s", conflict, cause.Error())
}

// mayAddFields reports whether an ingest pipeline stands between op and the index.
func (w *Writer) mayAddFields(op *Op, index string) bool {
	if name := op.Options.Pipeline; name != "" && name != cluster.NoPipeline {
		return true
	}
	if known, ok := w.pipelines.Load(index); ok {
		return known.(bool)
	}
	// A user who may not see the settings gets the strict comparison.
	reply, _ := w.client.Do(w.ctx, cluster.Request{
		Method: http.MethodGet,
		Path:   cluster.Path(index, "_settings"),
		Query:  url.Values{"filter_path": {"*.settings.index.default_pipeline,*.settings.index.final_pipeline"}},
	})
	has := false
	for _, name := range gjson.GetBytes(reply.Body, "*.settings.index").Map() {
		has = has || name.Str != cluster.NoPipeline
	}
	w.pipelines.Store(index, has)
	return has
}
