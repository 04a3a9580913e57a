package format

import (
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

// metadataOf returns the part of m that a column of this name fills, or nil. A
// server refuses these names inside a document.
func (m *Meta) metadataOf(name string) *string {
	switch name {
	case "_id":
		return &m.ID
	case "_index":
		return &m.Index
	case "_routing":
		return &m.Routing
	}
	return nil
}

// isMetadata reports whether a column is no field of the documents. _score is
// none only where an export with metadata has put it.
func (h *header) isMetadata(at int) bool {
	exported := at == 2 && slices.Equal(h.names[:3], []string{"_id", "_index", "_score"})
	return exported || new(Meta).metadataOf(h.names[at]) != nil
}

// metadataColumns reads the columns that are metadata.
type metadataColumns struct {
	names  []string // the header's
	places []int
	listed string // as Meta.Columns
}

func (h *header) metadataColumns() metadataColumns {
	m := metadataColumns{names: h.names}
	var listed []string
	for at, name := range h.names {
		if new(Meta).metadataOf(name) != nil {
			m.places, listed = append(m.places, at), append(listed, name)
		}
	}
	m.listed = strings.Join(listed, ",")
	return m
}

func (m *metadataColumns) read(cells []cell) Meta {
	meta := Meta{Columns: m.listed}
	for _, at := range m.places {
		if at < len(cells) {
			*meta.metadataOf(m.names[at]) = string(unguard(cells[at].text))
		}
	}
	return meta
}

// plainDocument is wholeDocument for a format that has no place for metadata.
// What a table had in columns goes back into the document, so that it is not lost.
func plainDocument(r *Record) ([]byte, error) {
	body, err := wholeDocument(r)
	if err != nil || r.Columns == "" {
		return body, err
	}
	document := []byte{'{'}
	for name := range strings.SplitSeq(r.Columns, ",") {
		switch value := r.metadataOf(name); {
		case value == nil || rawjson.Member(body, name) != nil:
		case *value == "":
			document = append(appendKey(document, name), "null"...)
		default:
			document = appendText(document, name, *value)
		}
	}
	rest := rawjson.Trim(body[1:])
	if len(document) > 1 && rest[0] != '}' {
		document = append(document, ',')
	}
	return append(document, rest...), nil
}
