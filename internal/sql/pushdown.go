package sql

import (
	"math"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/esferry/esferry/internal/dateformat"
	"github.com/esferry/esferry/internal/schema"
)

// view is the part of an index that knows most about a column, and where it
// differs from the documents.
type view struct {
	schema.Field              // has whole values; zero if none is searchable
	words        schema.Field // has the words of the same strings; zero if none is searchable
	dates        *dateformat.Format
}

func viewOf(v schema.Definition) view {
	whole, words := v.Field, v.Twin
	if whole.IsAnalyzed() {
		whole, words = words, whole
	}
	w := view{dates: v.Dates()}
	if whole.Unfamiliar || words.Unfamiliar || v.Skippable && v.Nested != "" {
		return w
	}
	// A nested object does not record what the server ignored in it.
	if kind := whole.Kind(); whole.Searchable && kind != schema.Untyped && kind != schema.Object && (whole.Nested == "" || !whole.IgnoreMalformed) {
		w.Field = whole
	}
	if words.Searchable {
		w.words = words
	}
	return w
}

// unseen matches the documents with a value that the index lacks.
func (v view) unseen() query {
	ignored := leaf("term", "_ignored", quote(v.Path))
	switch {
	case v.IgnoreMalformed:
		return ignored
	case v.IgnoreAbove == schema.NoLimit:
		return noDocument
	case v.words.Path != "" && v.NullValue == "" && !v.Borrows:
		return anyOf(exists(v.words.Path).without(exists(v.Path)), ignored)
	}
	return anyOf(exists(v.Path).negated(), v.invented(), ignored)
}

// skipped matches the documents that came while the index had no room for the field, or for an object around it.
func skipped(f schema.Field) query {
	if !f.Skippable {
		return noDocument
	}
	var names []string
	for end, c := range f.Source + "." {
		if c == '.' {
			names = append(names, quote(f.Source[:end]))
		}
	}
	return terms("_ignored", names)
}

// invented matches the documents for which the index has a value that they lack.
func (v view) invented() query {
	switch {
	case v.Borrows:
		return everyDocument
	case v.NullValue != "":
		return leaf("term", v.Path, v.NullValue)
	}
	return noDocument
}

// allowing widens the index's answer by where the index differs from the documents.
func (v view) allowing(b bounds) bounds {
	return bounds{b.sure.without(v.invented()), anyOf(b.maybe, v.unseen())}
}

func (v view) notNull() bounds {
	switch {
	case v.words.Path != "" && !v.words.Borrows:
		return exactly(exists(v.words.Path))
	case v.Path != "":
		return v.allowing(exactly(exists(v.Path)))
	}
	return undecided
}

// anyValue is all that the index can say of a condition which it cannot test.
func (v view) anyValue() bounds { return bounds{noDocument, v.notNull().maybe} }

// end is one end of a range. A nil *end is open.
type end struct {
	literal
	included bool
}

func (v view) within(from, to *end) bounds {
	if v.Path == "" || v.Normalized {
		return v.anyValue()
	}
	var sure, maybe []string
	for _, e := range []*end{from, to} {
		if e == nil {
			continue
		}
		c, known := e.cellIn(v)
		if !known {
			return v.anyValue()
		}
		limit, inner, outer := c.asLowerLimit, c.above, c.below
		if e == to {
			limit, inner, outer = c.asUpperLimit, c.below, c.above
		}
		maybe = append(maybe, limit(inner || (e.included && c.equal)))
		sure = append(sure, limit(!outer && (e.included || !c.equal)))
	}
	return v.allowing(bounds{v.rangeOf(sure...), v.rangeOf(maybe...)})
}

func (v view) rangeOf(limits ...string) query {
	if v.Kind() == schema.Date {
		limits = append(limits, `"format":"`+sentDateFormat+`"`)
	}
	return leaf("range", v.Path, "{"+strings.Join(limits, ",")+"}")
}

func (v view) among(values []literal) bounds {
	if len(values) > termsBudget {
		return v.anyValue()
	}
	if v.Digits {
		var texts []literal
		for _, value := range values {
			if n := value.number; n.nearest == math.Trunc(n.nearest) {
				texts = append(texts, literal{text: n.truncated().String()})
			}
		}
		return v.amongTexts(texts)
	}
	if values[0].kind == schema.Text {
		return v.amongTexts(values)
	}
	var (
		sureTerms, maybeTerms []string
		sure, maybe           []query
	)
	for _, value := range values {
		c, known := value.cellIn(v)
		certain := !c.below && !c.above
		switch {
		case !known:
			return v.anyValue()
		case !c.equal:
		case c.low == c.high && v.Kind() != schema.Date: // a term takes no date format
			if maybeTerms = append(maybeTerms, c.low); certain {
				sureTerms = append(sureTerms, c.low)
			}
		default:
			stretch := v.rangeOf(`"gte":`+c.low, `"lte":`+c.high)
			if maybe = append(maybe, stretch); certain {
				sure = append(sure, stretch)
			}
		}
	}
	return v.allowing(bounds{anyOf(append(sure, terms(v.Path, sureTerms))...), anyOf(append(maybe, terms(v.Path, maybeTerms))...)})
}

func (v view) amongTexts(values []literal) bounds {
	var indexed []string
	var others []query
	for _, value := range values {
		if v.indexes(value.text) {
			indexed = append(indexed, quote(value.text))
		} else {
			others = append(others, v.withWords(value.text))
		}
	}
	found := terms(v.Path, indexed)
	b := bounds{found.without(v.invented()), anyOf(append(others, found)...)}
	if v.Normalized || v.Type != "keyword" { // unequal strings may share a term
		b.sure = noDocument
	}
	return b
}

// indexes reports whether a term query finds the documents that hold text.
func (v view) indexes(text string) bool {
	if v.Type == "ip" {
		address, err := netip.ParseAddr(text)
		return err == nil && address.Zone() == ""
	}
	// OpenSearch misses some of these, and its version 2 takes the number 1.50 for '1.5'.
	if _, isNumber := parseNumber(text); v.Type == "wildcard" && (text == "" || isNumber || strings.ContainsAny(text, `*?\`)) {
		return false
	}
	const longestIndexed = 32766
	return (v.Type == "keyword" || v.Type == "wildcard") && len(text) <= longestIndexed && len(utf16.Encode([]rune(text))) <= v.IgnoreAbove
}

// withWords matches at least the documents that hold text.
func (v view) withWords(text string) query {
	if v.words.Path == "" || v.words.SearchAnalyzer {
		return v.notNull().maybe
	}
	q := leaf("match", v.words.Path, `{"query":`+quote(text)+`,"operator":"and","zero_terms_query":"all"}`)
	q.clauses += len(text) / 4
	return q
}

func (v view) like(p likePattern) bounds {
	// Each _ after a % doubles the server's automaton.
	_, afterRun, _ := strings.Cut(p.wildcard, "*")
	if v.Type != "keyword" || v.Normalized || len(p.wildcard) > longestTerm || strings.Count(afterRun, "?") > 6 {
		return v.anyValue()
	}
	if prefix, open := strings.CutSuffix(p.wildcard, "*"); open && prefix != "" && !strings.ContainsAny(prefix, `*?\`) {
		return v.allowing(exactly(leaf("prefix", v.Path, quote(prefix))))
	}
	return v.allowing(exactly(leaf("wildcard", v.Path, quote(p.wildcard))))
}

// ask puts a question about values of the given kind, or of any if that is
// Untyped, to each index in the way that suits its mapping.
func (c *column) ask(kind schema.Kind, question func(view) bounds) bounds {
	if c.metadata != nil {
		return undecided
	}
	types := c.Types()
	return c.byVariant(func(i int) bounds {
		variant, v := c.Variants[i], c.readers[i].view
		// An index parses every range on its date field, also one that is meant for another index.
		misread := variant.Type != "date_nanos" && (slices.Contains(types, "date_nanos") || (variant.Type != "date" && slices.Contains(types, "date")))
		answer := v.anyValue()
		if kind == schema.Untyped || (kind == variant.Kind() && !misread) {
			answer = question(v)
		}
		return bounds{answer.sure, anyOf(answer.maybe, skipped(variant.Field))}
	})
}

// byVariant joins the answers of the column's variants, each for its own indices.
func (c *column) byVariant(answer func(variant int) bounds) bounds {
	answers := make([]bounds, len(c.Variants))
	for i, variant := range c.Variants {
		answers[i] = answer(i).inside(variant.Nested)
	}
	if len(c.Shadowed) == 0 && !slices.ContainsFunc(answers, func(b bounds) bool { return b != answers[0] }) {
		return answers[0]
	}
	for i, variant := range c.Variants {
		answers[i] = join(allOf, exactly(terms("_index", quoteAll(variant.Indices))), answers[i])
	}
	return join(anyOf, answers...)
}
