package bulk

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// sendSingle sends one operation by its own API, and gives the answer that the bulk API would.
func (w *Writer) sendSingle(ops []*Op) ([]answer, error) {
	req := ops[0].singleRequest()
	if w.conf.Refresh != "" {
		req.Query.Set("refresh", w.conf.Refresh)
	}
	reply, err := w.client.Send(w.ctx, req)
	if body := gjson.ParseBytes(reply.Body); gjson.ValidBytes(reply.Body) && (body.Get("result").Exists() || body.Get("error.type").Exists()) {
		a := readAnswer(body, reply.Status)
		if err != nil && a.failure != nil {
			a.failure = err // the same, with secrets blanked
		}
		return []answer{a}, nil
	}
	if err == nil {
		err = cluster.Garbled(req, errors.New("it has no result"))
	}
	return nil, err
}

func (op *Op) singleRequest() cluster.Request {
	req := cluster.Request{Method: http.MethodPut, Query: url.Values{}, Body: op.Body}
	switch action := op.apiAction(); {
	case action == Delete:
		req.Method, req.Path = http.MethodDelete, cluster.Path(op.Index, "_doc", op.ID)
	case action == Update:
		req.Method, req.Path = http.MethodPost, cluster.Path(op.Index, "_update", op.ID)
	case op.ID == "":
		req.Method, req.Path = http.MethodPost, cluster.Path(op.Index, "_doc")
		if action == Index && op.repeat == harmless { // in a time series, where the default would not replace
			req.Query.Set("op_type", string(Index))
		}
	case action == Create:
		req.Path = cluster.Path(op.Index, "_create", op.ID)
	default:
		req.Path = cluster.Path(op.Index, "_doc", op.ID)
	}
	if op.Routing != "" {
		req.Query.Set("routing", op.Routing)
	}
	if op.Options.Pipeline != "" && (op.Action == Index || op.Action == Create) {
		req.Query.Set("pipeline", op.Options.Pipeline)
	}
	op.Options.eachParameter(op.apiAction(), func(name, value string, _ bool) { req.Query.Set(name, value) })
	return req
}
