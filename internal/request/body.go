package request

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

// Operation is the least that succeeds or fails by itself: an item of _bulk or
// _msearch, or else a whole message.
type Operation struct {
	Action    string // of a bulk item, or else the method
	Index, ID string // where they are known
	Status    int    // zero if the server never answered for it
	Effect    string // the reply's `result`
	Version   int64
	AlreadySo bool
	Done      bool  // false if the sender stopped too early
	Err       error // why it was rejected

	values      [][]byte // JSON texts, each on one line unless the format is JSON
	wholeReply  []byte   // nil for an item
	item        string   // its part of the reply
	document    string   // empty where order does not matter
	repeatable  bool
	conditional bool // a second attempt would be refused
	uncertain   bool // an attempt may have been applied unseen
	errors500   int
}

func (op *Operation) reject(reason error) { op.Done, op.Err = true, reason }

// split reads the JSON texts of a message: one, or several in a row.
func split(body []byte) (values [][]byte, err error) {
	for line := range bytes.Lines(body) {
		if line = rawjson.Trim(line); len(line) > 0 {
			values = append(values, line)
		}
	}
	if !slices.ContainsFunc(values, func(line []byte) bool { return rawjson.Check(line) != nil }) {
		return values, nil
	}
	values = nil
	for decoder := json.NewDecoder(bytes.NewReader(body)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, fmt.Errorf("invalid JSON after byte %d: %w", decoder.InputOffset(), err)
		}
		values = append(values, rawjson.OneLine(value))
	}
}

// read finds the JSON texts that a message sends.
func (s *Sender) read(m *Message) (values [][]byte, err error) {
	body := rawjson.Trim(m.Body)
	switch grouped := s.conf.Format != JSON; {
	case s.conf.Body == BodyNone, s.conf.Body == BodyAuto && !grouped && !m.Target.takesBody():
		return nil, nil
	case len(body) == 0 && (grouped || m.Target.api.hasItems()):
		return nil, errors.New("the message is empty")
	case len(body) == 0:
		return nil, nil
	case s.isNDJSON(m.Target):
		return split(body)
	}
	return [][]byte{body}, rawjson.Check(body)
}

func (s *Sender) isNDJSON(t Target) bool { return s.conf.Format == NDJSON || s.hasItems(t) }

func (s *Sender) hasItems(t Target) bool {
	return t.api.hasItems() && s.conf.Format != Array && s.conf.Body != BodyNone
}

// operations turns the texts of a message into its operations.
func (s *Sender) operations(t Target, values [][]byte) (ops []*Operation, err error) {
	if !s.hasItems(t) {
		op := &Operation{Action: t.method, values: values, repeatable: t.isRepeatable(bytes.Join(values, nil))}
		if t.api.isDocument() && t.api.position == 1 && len(t.api.rest) == 1 {
			op.Index, op.ID = t.segments[0], t.api.rest[0]
		}
		s.exclude(values, t.api.is("_update"))
		return []*Operation{op}, nil
	}
	for len(values) > 0 {
		op, lines := &Operation{Action: t.method, repeatable: true}, 2
		if t.api.is("_bulk") {
			if op, lines, err = bulkItem(t, values); err != nil {
				return nil, err
			}
		}
		if len(values) < lines {
			return nil, errNoBody
		}
		op.values, values = values[:lines], values[lines:]
		s.exclude(op.values[1:], op.Action == "update")
		ops = append(ops, op)
	}
	return ops, nil
}

var errNoBody = errors.New("the last action or header line has no body after it: keep both lines in one message")

func bulkItem(t Target, values [][]byte) (op *Operation, lines int, err error) {
	line := gjson.ParseBytes(values[0])
	op = &Operation{Action: line.Get("@keys.0").Str}
	if !slices.Contains([]string{"index", "create", "update", "delete"}, op.Action) || line.Get("@keys.#").Int() != 1 || !line.Get(op.Action).IsObject() {
		return nil, 0, errors.New(`_bulk needs an action line such as {"index":{}} before each document; the elasticsearch output writes those itself`)
	}
	op.Index, op.ID = line.Get(op.Action+"._index").Str, line.Get(op.Action+"._id").String()
	if t.api.position > 0 {
		op.Index = cmp.Or(op.Index, t.segments[0])
	}
	if op.ID != "" {
		op.document = op.Index + "/" + op.ID
	}
	op.conditional = op.Action == "create" || line.Get(op.Action+".version").Exists() || line.Get(op.Action+".if_seq_no").Exists()
	op.repeatable = op.ID != "" && (op.Action != "update" || (len(values) > 1 && isPlainUpdate(values[1])))
	if op.Action == "delete" {
		return op, 1, nil
	}
	return op, 2, nil
}

func (s *Sender) exclude(values [][]byte, isUpdate bool) {
	if len(s.conf.Exclude) == 0 {
		return
	}
	exclude := rawjson.Exclude
	if isUpdate {
		exclude = rawjson.ExcludeFromUpdate
	}
	for i, value := range values {
		values[i] = exclude(value, s.conf.Exclude)
	}
}

func (s *Sender) request(t Target, ops []*Operation) cluster.Request {
	req := cluster.Request{Method: t.method, Path: t.path, Query: withOutcomes(t)}
	var values [][]byte
	for _, op := range ops {
		values = append(values, op.values...)
	}
	switch {
	case len(values) == 0:
	case s.isNDJSON(t):
		req.Body, req.ContentType = bytes.Join(append(values, nil), []byte{'\n'}), cluster.NDJSON
	case s.conf.Format == Array:
		req.Body = slices.Concat([]byte{'['}, bytes.Join(values, []byte{','}), []byte{']'})
	default:
		req.Body = values[0]
	}
	return req
}

// withOutcomes widens a filter_path that would hide whether the work was done.
func withOutcomes(t Target) url.Values {
	var needed string
	switch {
	case !t.query.Has("filter_path"):
		return t.query
	case t.api.is("_bulk"):
		needed = cluster.BulkOutcomes
	case t.api.is("_msearch"):
		needed = "responses.status,responses.error,responses._shards.failures"
	case t.api.isByQuery():
		needed = "failures,timed_out"
	case onlyExcludes(t.query.Get("filter_path")): // which one path to include would turn into nothing but that
		return t.query
	case t.api.is("_mget", "_mtermvectors"):
		needed = "docs.error"
	case t.api.countsShards():
		needed = "_shards.failures" // a reply without failures stays as it was
		if t.query.Has("timeout") {
			needed += ",timed_out"
		}
	default:
		return t.query
	}
	query := maps.Clone(t.query)
	query.Set("filter_path", query.Get("filter_path")+","+needed)
	return query
}

func onlyExcludes(filter string) bool {
	return !slices.ContainsFunc(strings.Split(filter, ","), func(path string) bool { return path != "" && path[0] != '-' })
}
