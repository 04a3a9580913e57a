package sql

import (
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

// query is a piece of Query DSL.
type query struct {
	json    string
	clauses int
	depth   int
}

var (
	everyDocument = query{json: `{"match_all":{}}`}
	noDocument    = query{json: `{"match_none":{}}`}
)

// quote is the only way by which a user's text gets into a query.
func quote(text string) string { return string(rawjson.AppendString(nil, text)) }

func leaf(kind, field, body string) query {
	return query{json: `{"` + kind + `":{` + quote(field) + `:` + body + `}}`, clauses: 1}
}

func exists(field string) query { return leaf("exists", "field", quote(field)) }

func ids(values []string) query { return leaf("ids", "values", list(quoteAll(values))) }

func terms(field string, values []string) query {
	switch len(values) {
	case 0:
		return noDocument
	case 1:
		return leaf("term", field, values[0])
	}
	return leaf("terms", field, list(values))
}

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }

func quoteAll(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return quoted
}

func allOf(parts ...query) query { return combine("filter", everyDocument, noDocument, parts) }

func anyOf(parts ...query) query { return combine("should", noDocument, everyDocument, parts) }

func combine(occur string, neutral, decisive query, parts []query) query {
	if slices.Contains(parts, decisive) {
		return decisive
	}
	prefix, suffix := `{"bool":{"`+occur+`":[`, `]}}`
	var (
		whole, last query
		members     []string
		seen        = map[query]bool{neutral: true}
	)
	for _, part := range parts {
		if seen[part] {
			continue
		}
		seen[part], last = true, part
		if inner, alike := strings.CutPrefix(part.json, prefix); alike {
			part.json, part.depth = strings.TrimSuffix(inner, suffix), part.depth-1
		}
		members = append(members, part.json)
		whole.clauses, whole.depth = whole.clauses+part.clauses, max(whole.depth, part.depth+1)
	}
	switch len(members) {
	case 0:
		return neutral
	case 1:
		return last
	}
	whole.json = prefix + strings.Join(members, ",") + suffix
	return whole
}

func (q query) negated() query {
	switch q {
	case everyDocument:
		return noDocument
	case noDocument:
		return everyDocument
	}
	const prefix, suffix = `{"bool":{"must_not":`, `}}`
	if inner, twice := strings.CutPrefix(q.json, prefix); twice {
		return query{json: strings.TrimSuffix(inner, suffix), clauses: q.clauses - 1, depth: q.depth - 1}
	}
	return query{json: prefix + q.json + suffix, clauses: q.clauses + 1, depth: q.depth + 1}
}

func (q query) without(other query) query {
	if q == other {
		return noDocument
	}
	return allOf(q, other.negated())
}

// inside matches the documents that have a nested object which q matches.
func (q query) inside(path string) query {
	if path != "" && q != noDocument {
		q.json = `{"nested":{"path":` + quote(path) + `,"ignore_unmapped":true,"query":` + q.json + `}}`
		q.depth++
	}
	return q
}

// bounds is what the index knows of a condition: it is true for the documents
// in sure, and for none outside maybe.
type bounds struct{ sure, maybe query }

var undecided = bounds{noDocument, everyDocument}

func exactly(q query) bounds { return bounds{q, q} }

func (b bounds) exact() bool { return b.sure == b.maybe }

func (b bounds) negated() bounds { return bounds{b.maybe.negated(), b.sure.negated()} }

func (b bounds) inside(path string) bounds { return bounds{b.sure.inside(path), b.maybe.inside(path)} }

func join(by func(...query) query, parts ...bounds) bounds {
	var sure, maybe []query
	for _, part := range parts {
		sure, maybe = append(sure, part.sure), append(maybe, part.maybe)
	}
	return bounds{by(sure...), by(maybe...)}
}

// Servers refuse a query of more than 1,024 clauses, some of which they count
// up to three times, and the strictest refuse bool queries nested over 20 deep.
const (
	clauseBudget = 300
	depthBudget  = 15
	termsBudget  = 65536
)

func (b bounds) clauses() int {
	if b.exact() {
		return b.maybe.clauses
	}
	return b.sure.clauses + b.maybe.clauses
}

func (b bounds) depth() int { return max(b.sure.depth, b.maybe.depth) }
