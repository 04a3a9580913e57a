package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

var (
	bulkActions = []string{actionIndex, actionCreate, actionUpdate, actionDelete}
	bulkOptions = []string{
		"pipeline", "version", "version_type", "if_seq_no", "if_primary_term", "retry_on_conflict",
		"require_alias", "require_data_stream", "dynamic_templates",
	}
	errNoDocument = errors.New("the file ends before this action's document")
	errNotAction  = errors.New(`the line is not a bulk action such as {"index":{"_id":"1"}}`)
)

// splitAction takes an object with one member, an action, apart.
func splitAction(v value) (action string, fields []byte, ok bool) {
	if v.err != nil {
		return "", nil, false
	}
	for key, value := range rawjson.Members(v.text) {
		known := slices.Index(bulkActions, string(key))
		if ok || known < 0 || value[0] != '{' {
			return "", nil, false
		}
		action, fields, ok = bulkActions[known], value, true
	}
	return action, fields, ok
}

// startsBulk reports whether the value i places ahead is an action line, and
// not a document that merely has a field called "index" or "update".
func startsBulk(s *splitter, i int) bool {
	v, err := s.peek(i)
	if err != nil {
		return false
	}
	action, fields, ok := splitAction(v)
	if !ok {
		return false
	}
	known := true
	for key := range rawjson.Members(fields) {
		switch name := string(key); name {
		case "_id", "_index", "_type":
			return true
		default:
			known = known && (name == "routing" || name == "_routing" || slices.Contains(bulkOptions, name))
		}
	}
	if !known || action == actionUpdate || action == actionDelete {
		return false
	}
	if v, err = s.peek(i + 1); err != nil {
		return false
	}
	_, _, alike := splitAction(v)
	return !alike
}

// bulkDecoder reads the bulk API's NDJSON.
type bulkDecoder struct {
	s *splitter
}

func (d *bulkDecoder) next() (Record, error) {
	head, err := d.s.peek(0)
	if err != nil {
		return Record{}, err
	}
	action, fields, ok := splitAction(head)
	if !ok {
		return d.skipBroken(head, intendedAction(head.text), cmp.Or(head.err, errNotAction))
	}
	meta, err := actionMeta(action, fields)
	if err != nil {
		return d.skipBroken(head, action, err)
	}
	if action == actionDelete {
		d.s.drop(1)
		return Record{Meta: meta}, nil
	}

	body, err := d.s.peek(1)
	switch {
	case errors.Is(err, io.EOF):
		d.s.drop(1)
		return Record{Meta: meta, Err: lineError(d.s.w.name, head.line, errNoDocument)}, nil
	case err != nil:
		return Record{}, err
	}
	d.s.drop(2)
	if body.err != nil {
		r := d.s.malformed(body, body.err)
		r.Meta = meta
		return r, nil
	}
	return Record{Body: rawjson.OneLine(body.text), Meta: meta}, nil
}

// intendedAction reads the action off the start of a malformed line.
func intendedAction(line []byte) string {
	line = bytes.TrimLeft(line, `{"'`+whitespace)
	for _, action := range bulkActions {
		if bytes.HasPrefix(line, []byte(action)) {
			return action
		}
	}
	return ""
}

// skipBroken rejects an unreadable action line together with its document.
func (d *bulkDecoder) skipBroken(head value, action string, cause error) (Record, error) {
	r := d.s.malformed(head, cause)
	r.Action = actionUnknown
	if action == actionDelete {
		d.s.drop(1)
		return r, nil
	}
	body, err := d.s.peek(1)
	if errors.Is(err, io.EOF) {
		d.s.drop(1)
		return r, nil
	} else if err != nil {
		return Record{}, err
	}
	// A guess could carry out a document as an action, or the reverse.
	if _, _, alike := splitAction(body); alike && action == "" {
		return Record{}, fmt.Errorf("%w; the next line may be its document or an action, so reading stops", r.Err)
	}
	d.s.drop(2)
	r.Body = slices.Concat(head.text, []byte{'\n'}, body.text)
	return r, nil
}

// actionMeta reads the fields of an action line.
func actionMeta(action string, fields []byte) (Meta, error) {
	meta := Meta{Action: action}
	var options []byte
	for key, value := range rawjson.Members(fields) {
		var err error
		switch string(key) {
		case "_id":
			meta.ID, err = idText(value)
		case "_index":
			meta.Index, err = scalarText(value)
		case "routing", "_routing":
			meta.Routing, err = scalarText(value)
		case "_type":
			meta.Type = typeName(value)
		default:
			name := string(key)
			if current := strings.TrimPrefix(name, "_"); slices.Contains(bulkOptions, current) {
				name = current // the spelling before version 7
			}
			if options == nil {
				options = []byte{'{'}
			}
			options = append(appendKey(options, name), rawjson.OneLine(value)...)
		}
		if err != nil {
			return meta, fmt.Errorf("%s %w", key, err)
		}
	}
	if options != nil {
		meta.Options = string(append(options, '}'))
	}
	return meta, nil
}

// appendOptions adds the pipeline and the options to an open object.
func appendOptions(dst []byte, meta *Meta) ([]byte, error) {
	pipeline := meta.Pipeline
	if meta.Options != "" {
		options, err := objectLine([]byte(meta.Options))
		if err != nil {
			return dst, fmt.Errorf("the options: %w", err)
		}
		for key, value := range rawjson.Members(options) {
			if string(key) == "pipeline" {
				pipeline = ""
			}
			dst = append(appendKey(dst, string(key)), value...)
		}
	}
	return appendText(dst, "pipeline", pipeline), nil
}

func appendBulk(dst []byte, r *Record) ([]byte, error) {
	if r.Err != nil {
		return dst, r.Err
	}
	action := cmp.Or(r.Action, actionIndex)
	if action == actionUpsert {
		action = actionUpdate
	}
	if !slices.Contains(bulkActions, action) {
		return dst, fmt.Errorf("the action %q is not one of index, create, update, upsert and delete", action)
	}
	if r.ID == "" && (action == actionUpdate || action == actionDelete) {
		return dst, fmt.Errorf("the action %q needs an id", r.Action)
	}

	out := append(appendKey(append(dst, '{'), action), '{')
	out = appendText(out, "_index", r.Index)
	out = appendText(out, "_id", r.ID)
	out = appendText(out, "routing", r.Routing)
	out, err := appendOptions(out, &r.Meta)
	if err != nil {
		return dst, err
	}
	out = append(out, "}}\n"...)
	if action == actionDelete {
		return out, nil
	}
	body, err := objectLine(Unlifted(r.Body, r.Lifted, r.ID))
	if err != nil {
		return dst, err
	}
	if r.Action == actionUpsert {
		return append(append(append(out, `{"doc":`...), body...), ",\"doc_as_upsert\":true}\n"...), nil
	}
	return append(append(out, body...), '\n'), nil
}
