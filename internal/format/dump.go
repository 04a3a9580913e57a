package format

import (
	"errors"
	"fmt"

	"github.com/esferry/esferry/internal/rawjson"
)

// noPipeline makes the server skip an index's default ingest pipeline. A
// dumped document has been through one already.
const noPipeline = "_none"

// isDumpLine reports whether an object is a search hit and nothing more.
func isDumpLine(object []byte) bool {
	var source, placed, extras bool
	for key, value := range rawjson.Members(object) {
		switch string(key) {
		case "_source":
			source = value[0] == '{'
		case "_id", "_index":
			placed = true
		case "_routing":
		case "_type", "_score", "_version", "_seq_no", "_primary_term", "_parent", "_ignored", "_shard", "_node", "found",
			"fields", "sort", "highlight", "matched_queries", "ignored_field_values":
			extras = true
		default:
			return false
		}
	}
	return source && (placed || !extras)
}

// dumpDecoder reads elasticdump's lines.
type dumpDecoder struct {
	s *splitter
	// index is the last line's, which the next nearly always shares.
	index string
}

func (d *dumpDecoder) next() (Record, error) {
	v, err := d.s.next()
	if err != nil {
		return Record{}, err
	}
	if v.err != nil {
		return d.s.malformed(v, v.err), nil
	}
	r, err := d.unwrap(v)
	if err != nil {
		return d.s.malformed(v, err), nil
	}
	return r, nil
}

func (d *dumpDecoder) unwrap(line value) (Record, error) {
	r := Record{Meta: Meta{Action: actionIndex, Pipeline: noPipeline}}
	for key, value := range rawjson.Members(line.text) {
		var err error
		switch string(key) {
		case "_source":
			r.Body = value
		case "_id":
			r.ID, err = idText(value)
		case "_index":
			if value[0] != '"' || string(value[1:len(value)-1]) != d.index {
				d.index, err = scalarText(value)
			}
			r.Index = d.index
		case "_routing":
			r.Routing, err = scalarText(value)
		case "_type":
			r.Type = typeName(value)
		case "fields":
			if routing := rawjson.Member(value, "_routing"); routing != nil && r.Routing == "" {
				r.Routing, err = scalarText(onlyElement(routing))
			}
		}
		if err != nil {
			return r, fmt.Errorf("%s %w", key, err)
		}
	}
	if len(r.Body) == 0 || r.Body[0] != '{' {
		return r, errors.New("the line of a dump has no object in _source")
	}
	r.Body = rawjson.OneLine(r.Body)
	return r, nil
}

// typeName is empty for the name that stands for no type.
func typeName(value []byte) string {
	if string(value) == `"_doc"` {
		return ""
	}
	name, _ := scalarText(value) // no server would have written another value
	return name
}

func appendDump(dst []byte, r *Record) ([]byte, error) {
	body, err := wholeDocument(r)
	if err != nil {
		return dst, err
	}
	dst = append(dst, '{')
	dst = appendText(dst, "_index", r.Index)
	dst = appendText(dst, "_type", r.Type)
	dst = appendText(dst, "_id", r.ID)
	dst = appendText(dst, "_routing", r.Routing)
	dst = append(appendKey(dst, "_source"), Unlifted(body, r.Lifted, r.ID)...)
	return append(dst, "}\n"...), nil
}
