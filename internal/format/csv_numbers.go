package format

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/esferry/esferry/internal/rawjson"
)

// NumberRules returns the dynamic templates for an index that gets a table's rows
// after something may have changed them. documents are the first that it gets.
//
// Left alone, a server takes a field that starts with 10 for whole numbers, and
// counts a later 10.99 as 10. So a number is a double, unless both the table and
// the documents show whole numbers under its name, or a double would round it.
type NumberRules = func(documents [][]byte) ([]json.RawMessage, error)

// numberRules is for the table that has just been opened. Most outputs never ask,
// so the other files are looked at only then, by a Reader of their own.
func (r *Reader) numberRules() NumberRules {
	own := &Reader{format: r.format, files: r.files, current: &source{table: r.current.table}, tables: map[file]*table{}}
	look := sync.OnceValues(func() (*lookAhead, error) {
		own.files = slices.Concat(own.files[:1], slices.DeleteFunc(slices.Clone(own.files[1:]), func(f file) bool { return f.stream }))
		return own.look()
	})
	return func(documents [][]byte) (rules []json.RawMessage, err error) {
		tables, err := look()
		if err != nil {
			return nil, err
		}
		var seen lookAhead
		for _, c := range tables.root.children {
			seen.root.merge(c.name, c, &seen.count)
		}
		for _, document := range documents {
			if document = rawjson.Trim(document); rawjson.CheckObject(document) == nil {
				seen.root.observe(document, &seen.count, 0)
			}
		}
		return append(seen.fields().wholeNumberRules(""),
			json.RawMessage(`{"esferry_numbers":{"match_mapping_type":"long","mapping":{"type":"double"}}}`),
			json.RawMessage(`{"esferry_decimals":{"match_mapping_type":"double","mapping":{"type":"double"}}}`)), nil
	}
}

func (f *field) wholeNumberRules(prefix string) (rules []json.RawMessage) {
	for _, c := range f.children {
		path := prefix + c.name
		if numbers := c.kinds & numberKinds; numbers != 0 && numbers&^(kindInteger|kindBigInteger) == 0 && (c.declared || c.long) {
			whole := field{kinds: numbers, declared: true}
			rules = append(rules, fmt.Appendf(nil, `{%s:{"path_match":%s,"match_mapping_type":"long","mapping":%s}}`,
				rawjson.AppendString(nil, "esferry_whole_"+path), rawjson.AppendString(nil, path), whole.mapping()))
		}
		rules = append(rules, c.wholeNumberRules(path+".")...)
	}
	return rules
}
