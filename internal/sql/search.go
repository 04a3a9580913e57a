package sql

import (
	"encoding/json"

	"github.com/esferry/esferry/internal/scan"
)

// isEmpty reports whether LIMIT and OFFSET leave no row, whatever the index holds.
func (p *Plan) isEmpty() bool {
	return p.statement.limit == 0 || p.statement.count && p.statement.offset > 0
}

// doubtful matches the documents of which the index cannot say whether they pass.
func (p *Plan) doubtful() query { return p.where.maybe.without(p.where.sure) }

func (p *Plan) strays() query { return allOf(p.where.maybe, p.order.strays) }

// wanted is how many rows must be found, or noLimit.
func (p *Plan) wanted() int64 {
	if s := p.statement; s.limit != noLimit && !s.count {
		return s.limit + s.offset
	}
	return noLimit
}

// search is one read of the documents that q matches.
func (p *Plan) search(base scan.Options, q query) scan.Options {
	o := base
	o.Index = p.statement.From
	if !p.wholeDocuments() {
		if o.Fields = p.fields; len(o.Fields) == 0 {
			o = onlyIDs(o)
		}
	}
	// A filter is not scored. Beside one, `should` selects nothing, but each hit says which of it is met.
	switch {
	case p.filter != nil && len(p.filter.named) > 0:
		o.Query = json.RawMessage(`{"bool":{"filter":` + q.json + `,"should":` + list(p.filter.named) + `}}`)
	case q != everyDocument:
		o.Query = json.RawMessage(`{"bool":{"filter":` + q.json + `}}`)
	}
	return o
}

func onlyIDs(o scan.Options) scan.Options {
	o.Fields, o.AllowPartialSource = []string{"_id"}, true // no source has that field
	return o
}

// rowSearch is the read that brings the rows, or all but the strays.
func (p *Plan) rowSearch(base scan.Options) scan.Options {
	o := p.search(base, p.where.maybe.without(p.order.strays))
	if len(p.order.pushed) > 0 {
		o.Sort = json.RawMessage(list(p.order.pushed))
	}
	switch wanted := p.wanted(); {
	case wanted == noLimit || (len(p.order.pushed) == 0 && len(p.order.keys) > 0):
	case p.filter == nil && !p.order.breaksTies():
		o.Limit = int(wanted)
	default:
		o.Limit = trialSize(wanted + wanted/8 + 4)
	}
	return o
}

// trialSize is the limit of a read that may turn out too short, or zero where that is not worth trying.
func trialSize(hits int64) int {
	if hits > scan.DefaultBatchSize {
		return 0
	}
	return int(hits)
}
