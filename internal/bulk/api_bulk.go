package bulk

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

const detailsFilter = cluster.BulkOutcomes + ",items.*._index,items.*._id,items.*.result,items.*._version"

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (w *Writer) sendBulk(ops []*Op) ([]answer, error) {
	req := cluster.Request{Method: http.MethodPost, Path: "/_bulk", ContentType: cluster.NDJSON, Query: url.Values{"filter_path": {cluster.BulkOutcomes}}}
	if w.conf.Details {
		req.Query.Set("filter_path", detailsFilter)
	} else if slices.ContainsFunc(ops, func(op *Op) bool { return op.watched }) {
		req.Query.Set("filter_path", cluster.BulkOutcomes+",items.*._index")
	}
	if w.conf.Refresh != "" {
		req.Query.Set("refresh", w.conf.Refresh)
	}
	shared := sharedBy(ops)
	if shared.index {
		req.Path = cluster.Path(ops[0].Index, "_bulk")
	}
	if shared.pipeline && ops[0].Options.Pipeline != "" {
		req.Query.Set("pipeline", ops[0].Options.Pipeline)
	}
	buffer := bodyBuffers.Get().(*[]byte)
	req.Body = appendOps((*buffer)[:0], ops, shared)

	reply, err := w.client.Send(w.ctx, req)
	if err != nil {
		return nil, err
	}
	answers, err := readItems(reply.Body, len(ops))
	if err != nil {
		return nil, cluster.Garbled(req, err)
	}
	// Only an answer for every item proves that net/http is done with the body.
	if cap(req.Body) <= 4*DefaultRequestBytes {
		*buffer = req.Body
		bodyBuffers.Put(buffer)
	}
	return answers, nil
}

// shared says what all operations of a request agree on, and so stands once, in its URL.
type shared struct{ index, pipeline bool }

func sharedBy(ops []*Op) shared {
	s := shared{true, true}
	for _, op := range ops {
		s.index = s.index && op.Index == ops[0].Index
		s.pipeline = s.pipeline && op.Options.Pipeline == ops[0].Options.Pipeline
	}
	return s
}

// size is at least the operation's share of a bulk body.
func (op *Op) size() int {
	const syntax, conditions = len(`{"delete":{"_index":"","_id":"","routing":""}}` + "\n\n"), 160
	size := syntax + escapedLen(op.Index) + escapedLen(op.ID) + escapedLen(op.Routing) + len(op.Body)
	if o := op.Options; o != &noOptions {
		size += len(`,"pipeline":""`) + escapedLen(o.Pipeline)
		if o.conditional() || o.RetryOnConflict > 0 || o.RequireAlias || len(o.DynamicTemplates) > 0 {
			size += conditions + len(o.DynamicTemplates)
		}
	}
	return size
}

func escapedLen(text string) int {
	length := len(text)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			length += len(`\u0000`) - 1
		}
	}
	return length
}

func appendOps(dst []byte, ops []*Op, shared shared) []byte {
	size := 0
	for _, op := range ops {
		size += op.size()
	}
	dst = slices.Grow(dst, size)
	for _, op := range ops {
		dst = op.appendActionLine(dst, shared)
		if op.Action != Delete {
			dst = append(append(dst, op.Body...), '\n')
		}
	}
	return dst
}

func (op *Op) appendActionLine(dst []byte, shared shared) []byte {
	dst = append(append(append(dst, `{"`...), op.apiAction()...), `":{`...)
	start := len(dst)
	add := func(name, value string, isText bool) {
		if value == "" {
			return
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, '"'), name...), `":`...)
		if isText {
			dst = rawjson.AppendString(dst, value)
		} else {
			dst = append(dst, value...)
		}
	}
	if !shared.index {
		add("_index", op.Index, true)
	}
	add("_id", op.ID, true)
	add("routing", op.Routing, true)
	if !shared.pipeline && op.Action != Delete {
		add("pipeline", op.Options.Pipeline, true)
	}
	op.Options.eachParameter(op.apiAction(), add)
	add("dynamic_templates", string(rawjson.OneLine(op.Options.DynamicTemplates)), false)
	return append(dst, "}}\n"...)
}

func readItems(reply []byte, expected int) ([]answer, error) {
	if err := rawjson.Check(reply); err != nil {
		return nil, err
	}
	answers := make([]answer, 0, expected)
	if items := rawjson.Member(rawjson.Trim(reply), "items"); bytes.HasPrefix(items, []byte("[")) {
		var last []byte
		var a answer
		for item := range rawjson.Elements(items) {
			if !bytes.Equal(item, last) { // most are the same few bytes
				last, a = item, readAnswer(gjson.GetBytes(item, "*"), 0) // the one key is the action
			}
			answers = append(answers, a)
		}
	}
	if len(answers) != expected || slices.ContainsFunc(answers, func(a answer) bool { return a.status == 0 }) {
		return nil, fmt.Errorf("it does not have a status for each of %d items", expected)
	}
	return answers, nil
}
