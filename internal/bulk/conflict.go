package bulk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
	"github.com/esferry/esferry/internal/retry"
)

type documentAddress struct {
	Index   string `json:"_index"`
	ID      string `json:"_id"`
	Routing string `json:"routing,omitempty"`
}

// explainConflicts finds out which refused writes met their own document.
func (w *Writer) explainConflicts(ops []*Op, answers []answer) error {
	var asked []int
	var addresses []documentAddress
	for i, op := range ops {
		switch a := &answers[i]; {
		case a.status != http.StatusConflict, a.explained:
		case op.generatedID, op.isNamedByID():
			a.alreadySo = true
		case op.Action == Create, op.Action == Index && op.Options.IfSeqNo != nil && op.uncertain:
			asked = append(asked, i)
			addresses = append(addresses, documentAddress{cmp.Or(a.conflictIn, op.Index), op.ID, op.Routing})
		}
	}
	if len(asked) == 0 {
		return nil
	}
	stored, err := w.fetch(addresses)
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

func (w *Writer) fetch(addresses []documentAddress) (stored []gjson.Result, err error) {
	body, err := json.Marshal(map[string][]documentAddress{"docs": addresses})
	if err != nil {
		return nil, err
	}
	req := cluster.Request{Method: http.MethodPost, Path: "/_mget", Body: body}
	// A document that comes back without its vectors would never equal ours.
	if server, err := w.client.Server(w.ctx); err == nil && server.OmitsVectors() {
		req.Query = url.Values{"_source_exclude_vectors": {"false"}}
	}
	_, err = w.client.DoChecked(w.ctx, req, func(reply cluster.Response) error {
		if stored = gjson.GetBytes(reply.Body, "docs").Array(); len(stored) != len(addresses) || !gjson.ValidBytes(reply.Body) {
			return cluster.Garbled(req, errors.New("it does not hold each document"))
		}
		return nil
	})
	return stored, err
}

func (w *Writer) compare(op *Op, a *answer, index string, stored gjson.Result) {
	source := []byte(stored.Get("_source").Raw)
	switch failure := stored.Get("error"); {
	case failure.Exists():
		a.failure = cannotCompare(a.failure, errors.New(failure.Get("reason").Str))
	case !stored.Get("found").Bool() && op.Action == Create:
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
