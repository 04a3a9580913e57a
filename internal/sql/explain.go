package sql

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/esferry/esferry/internal/scan"
)

type explanation struct {
	Index    string            `json:"index"`
	Searches []explainedSearch `json:"searches"`
	Local    []string          `json:"local"`
}

type explainedSearch struct {
	For    string          `json:"for"`
	Query  json.RawMessage `json:"query"`
	Source []string        `json:"_source,omitempty"`
	Sort   json.RawMessage `json:"sort,omitempty"`
	Size   *int            `json:"size,omitempty"`
}

// Explain describes, in JSON, the searches that are sent and the steps that are left to do here.
func (p *Plan) Explain() ([]byte, error) {
	e := explanation{Index: p.statement.From, Searches: []explainedSearch{}, Local: []string{}}
	add := func(purpose string, o scan.Options) {
		s := explainedSearch{For: purpose, Query: o.Query, Source: o.Fields, Sort: o.Sort}
		if s.Query == nil {
			s.Query = json.RawMessage(everyDocument.json)
		}
		if o.Limit > 0 {
			s.Size = &o.Limit
		}
		e.Searches = append(e.Searches, s)
	}
	step := func(applies bool, format string, args ...any) {
		if applies {
			e.Local = append(e.Local, fmt.Sprintf(format, args...))
		}
	}
	step(p.filter != nil, "filter: %s", strings.Join(p.filterSQL, " AND "))
	switch {
	case p.isEmpty():
	case p.statement.count:
		if p.where.sure != noDocument {
			e.Searches = append(e.Searches, explainedSearch{For: "the count", Query: json.RawMessage(p.where.sure.json), Size: new(0)})
		}
		if doubtful := p.doubtful(); doubtful != noDocument {
			add("the rows that the index cannot decide", p.search(scan.Options{}, doubtful))
			step(true, "add the rows that pass to the count")
		}
	default:
		add("the rows", p.rowSearch(scan.Options{}))
		if p.order.strays != noDocument {
			add("the rows that the index cannot sort, if there are any", p.search(scan.Options{}, p.strays()))
		}
		step(p.order.breaksTies() && len(p.order.pushed) == 0, "sort: %v", p.order)
		step(p.order.breaksTies() && len(p.order.pushed) > 0, "sort the rows that tie in the index: %v", p.order)
		step(p.order.strays != noDocument, "merge in the rows that the index cannot sort: %v", p.order)
		step(p.wanted() != noLimit && (p.filter != nil || p.sortsHere()), "limit: read on until %d rows are found", p.wanted())
	}
	if p.hiders != noDocument && !p.isEmpty() {
		add("the arrays with a string that is too long for the index, if there are any", p.hiderSearch(scan.Options{}))
	}
	step(p.statement.offset > 0, "offset: skip %d rows", p.statement.offset)

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(e)
	return text.Bytes(), err
}

func (o ordering) String() string {
	var names []string
	for _, k := range o.keys {
		name := k.Name
		if k.descending {
			name += " DESC"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
