package sql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/schema"
)

// condition is a part of a WHERE clause with its NOTs moved to the leaves.
// There only "true" and "not true" matter, so NULL needs no value of its own.
type condition struct {
	bounds
	holds func(*row) bool
	reads []*column
	named []string // the queries whose outcome holds needs with each hit
}

func constant(truth bool) condition {
	c := condition{bounds: exactly(noDocument), holds: func(*row) bool { return truth }}
	if truth {
		c.bounds = exactly(everyDocument)
	}
	return c
}

// invertedIf is NOT for a condition that is never unknown.
func (c condition) invertedIf(invert bool) condition {
	if holds := c.holds; invert {
		c.bounds, c.holds = c.negated(), func(r *row) bool { return !holds(r) }
	}
	return c
}

func joinConditions(all bool, parts []condition) condition {
	var whole condition
	var each []bounds
	for _, part := range parts {
		each = append(each, part.bounds)
		whole.reads, whole.named = append(whole.reads, part.reads...), append(whole.named, part.named...)
	}
	if whole.bounds = join(anyOf, each...); all {
		whole.bounds = join(allOf, each...)
	}
	whole.holds = func(r *row) bool {
		for i := range parts {
			if parts[i].holds(r) != all {
				return !all
			}
		}
		return all
	}
	return whole
}

// condition compiles e, or NOT e.
func (b *binder) condition(e *expression, negate bool) (condition, error) {
	switch e.op {
	case opNot:
		return b.condition(e.parts[0], !negate)
	case opAnd, opOr:
		return b.series(e.op, e.parts, negate)
	case opIsTrue:
		c, err := b.condition(e.parts[0], false)
		return c.invertedIf(negate), err
	case opNotNull:
		c, err := b.notNull(e.subject)
		return c.invertedIf(negate), err
	case opMatch:
		return b.match(e, negate)
	case opLike:
		return b.like(e, negate)
	}
	return b.comparison(e, negate)
}

func (b *binder) series(op operator, expressions []*expression, negate bool) (_ condition, err error) {
	parts := make([]condition, len(expressions))
	for i, e := range expressions {
		if parts[i], err = b.condition(e, negate); err != nil {
			return condition{}, err
		}
	}
	return joinConditions((op == opAnd) != negate, parts), nil
}

func (b *binder) notNull(subject operand) (condition, error) {
	if subject.kind != columnOperand {
		return constant(subject.kind != nullLiteral), nil
	}
	c, err := b.stored(subject)
	if err != nil {
		return condition{}, err
	}
	return condition{bounds: c.notNull(), reads: []*column{c}, holds: func(r *row) bool { return len(c.values(r)) > 0 }}, nil
}

func (c *column) notNull() bounds {
	if c.metadata != nil {
		return exactly(everyDocument)
	}
	return c.ask(schema.Untyped, view.notNull)
}

// outcome is that of a test on one value.
type outcome int

const (
	unknown outcome = iota // the value is of another type
	failed
	passed
)

func outcomeOf(pass bool) outcome {
	if pass {
		return passed
	}
	return failed
}

// decide gives a test its meaning on no value or several: it is true if one
// passes, and false if there are some and all fail.
func decide[V any](values []V, negate bool, test func(V) outcome) bool {
	if negate {
		return len(values) > 0 && !slices.ContainsFunc(values, func(v V) bool { return test(v) != failed })
	}
	return slices.ContainsFunc(values, func(v V) bool { return test(v) == passed })
}

// predicate makes a condition of what the index knows of a test's being true.
func (c *column) predicate(known bounds, negate bool, holds func(*row) bool) condition {
	if negate {
		known = join(allOf, c.notNull(), known.negated())
	}
	return condition{bounds: known, holds: holds, reads: []*column{c}}
}

func (b *binder) match(e *expression, negate bool) (condition, error) {
	find := b.column
	if negate {
		find = b.stored
	}
	c, err := find(e.subject)
	if err != nil {
		return condition{}, err
	}
	for _, v := range c.Variants {
		if v.Kind() == schema.Object || (!v.Searchable && v.InSource) {
			return condition{}, b.errorAt(e.subject.at, "MATCH needs an indexed field, which %s is not", c.Name)
		}
	}
	// Lenient, so that an index where the field is a number matches nothing instead of failing.
	words := leaf("match", c.Name, `{"query":`+quote(e.arguments[0].text)+`,"lenient":true}`)
	found := c.byVariant(func(int) bounds { return exactly(words) }).maybe
	b.matches++
	name := `"match ` + strconv.Itoa(b.matches) + `"`
	result := c.predicate(exactly(found), negate, func(r *row) bool {
		matched := strings.Contains(string(r.hit.Matched), name)
		return matched != negate && (matched || len(c.values(r)) > 0)
	})
	if !negate {
		result.reads = nil // a match cannot be NULL
	}
	result.named = []string{`{"constant_score":{"filter":` + found.json + `,"_name":` + name + `}}`}
	return result, nil
}

func (b *binder) like(e *expression, negate bool) (condition, error) {
	argument, escape := e.arguments[0], ""
	if len(e.arguments) > 1 {
		escape = e.arguments[1].text
	}
	if argument.kind == columnOperand {
		return condition{}, b.errorAt(argument.at, "LIKE takes a pattern in single quotes")
	}
	pattern, err := parseLike(argument.text, escape)
	if err != nil {
		return condition{}, b.errorAt(argument.at, "%v", err)
	}
	if e.subject.kind != columnOperand {
		known := e.subject.kind != nullLiteral && argument.kind != nullLiteral
		return constant(known && pattern.expression.MatchString(e.subject.text) != negate), nil
	}
	c, err := b.stored(e.subject)
	if err != nil || argument.kind == nullLiteral {
		return constant(false), err
	}
	known := c.ask(schema.Text, func(v view) bounds {
		if pattern.isPlain {
			return v.among([]literal{{kind: schema.Text, text: pattern.plain}})
		}
		return v.like(pattern)
	})
	if !pattern.isPlain {
		known = c.orHidden(known, func(v view) query { return v.wordsLike(pattern) })
	}
	return c.predicate(known, negate, func(r *row) bool {
		return decide(c.values(r), negate, func(value gjson.Result) outcome {
			if value.Type == gjson.JSON {
				return unknown
			}
			return outcomeOf(pattern.expression.MatchString(c.reader(r).text(r, value)))
		})
	}), nil
}

// accepts reports whether a comparison holds between two keys.
func (op operator) accepts(left, right key) outcome {
	if !left.comparesWith(right) {
		return unknown
	}
	switch order := cmp.Compare(left, right); op {
	case opLess:
		return outcomeOf(order < 0)
	case opAtMost:
		return outcomeOf(order <= 0)
	case opGreater:
		return outcomeOf(order > 0)
	case opAtLeast:
		return outcomeOf(order >= 0)
	default:
		return outcomeOf(order == 0)
	}
}
