package sql

import (
	"slices"

	"github.com/esferry/esferry/internal/schema"
)

var mirrored = map[operator]operator{opIn: opIn, opLess: opGreater, opAtMost: opAtLeast, opGreater: opLess, opAtLeast: opAtMost}

// comparison compiles =, IN, <, <=, >, >= and BETWEEN.
func (b *binder) comparison(e *expression, negate bool) (_ condition, err error) {
	var c *column
	if e.subject.kind == columnOperand {
		if c, err = b.stored(e.subject); err != nil {
			return condition{}, err
		}
	}
	if groups := groupArguments(e, c); len(groups) > 1 {
		return b.split(e, groups, negate)
	}
	switch argument := e.arguments[0]; {
	case c == nil && argument.kind == columnOperand:
		return b.comparison(&expression{op: mirrored[e.op], subject: argument, arguments: []operand{e.subject}}, negate)
	case e.subject.kind == nullLiteral || argument.kind == nullLiteral:
		return constant(false), nil
	case c == nil:
		return b.compareConstants(e.op, e.subject, argument, negate)
	case argument.kind == columnOperand:
		return b.compareColumns(e.op, c, argument, negate)
	}
	values := make([]literal, len(e.arguments))
	for i, argument := range e.arguments {
		if values[i], err = b.literal(argument, c.kindFor(e.op, argument), c); err != nil {
			return condition{}, err
		}
	}
	if e.op == opIn {
		return c.among(values, negate), nil
	}
	return c.within(e.op, values, negate), nil
}

// groupArguments puts together the constants that one test on c can take.
func groupArguments(e *expression, c *column) (groups [][]operand) {
	place := map[schema.Kind]int{}
	for _, argument := range e.arguments {
		if c == nil || argument.kind == columnOperand || argument.kind == nullLiteral {
			groups = append(groups, []operand{argument})
			continue
		}
		kind := c.kindFor(e.op, argument)
		if _, started := place[kind]; !started {
			place[kind], groups = len(groups), append(groups, nil)
		}
		groups[place[kind]] = append(groups[place[kind]], argument)
	}
	return groups
}

// split reads IN as OR, and BETWEEN as AND.
func (b *binder) split(e *expression, groups [][]operand, negate bool) (condition, error) {
	parts := make([]*expression, len(groups))
	for i, group := range groups {
		parts[i] = &expression{op: opIn, subject: e.subject, arguments: group}
	}
	if e.op == opIn {
		return b.series(opOr, parts, negate)
	}
	parts[0].op, parts[1].op = opAtLeast, opAtMost
	return b.series(opAnd, parts, negate)
}

func (b *binder) compareConstants(op operator, left, right operand, negate bool) (condition, error) {
	kind := left.ownKind()
	if kind == schema.Text {
		kind = right.ownKind()
	}
	first, err := b.literal(left, kind, nil)
	if err != nil {
		return condition{}, err
	}
	second, err := b.literal(right, kind, nil)
	return constant(err == nil && op.accepts(first.key, second.key) == outcomeOf(!negate)), err
}

func (b *binder) compareColumns(op operator, left *column, other operand, negate bool) (condition, error) {
	right, err := b.stored(other)
	if err != nil {
		return condition{}, err
	}
	kind := left.kind
	if kind == schema.Untyped {
		kind = right.kind
	}
	if right.kind != kind && right.kind != schema.Untyped || kind == schema.Object {
		return condition{}, b.errorAt(other.at, "cannot compare %s (%v) with %s (%v)", left.Name, left.kind, right.Name, right.kind)
	}
	return condition{
		bounds: bounds{noDocument, allOf(left.notNull().maybe, right.notNull().maybe)},
		reads:  []*column{left, right},
		holds: func(r *row) bool {
			var outcomes []outcome
			for _, first := range slices.Clone(left.keys(r, kind)) {
				for _, second := range right.keys(r, kind) {
					outcomes = append(outcomes, op.accepts(first, second))
				}
			}
			return decide(outcomes, negate, func(o outcome) outcome { return o })
		},
	}, nil
}

func (c *column) among(values []literal, negate bool) condition {
	kind, wanted, texts := values[0].kind, map[key]bool{}, []string{}
	for _, value := range values {
		wanted[value.key], texts = true, append(texts, value.text)
	}
	known := c.ask(kind, func(v view) bounds { return v.among(values) })
	if c.Name == "_id" && len(texts) <= termsBudget && !wanted[textKey("")] {
		known = exactly(ids(texts))
	}
	return c.predicate(known, negate, func(r *row) bool {
		return decide(c.keys(r, kind), negate, func(k key) outcome {
			if k == otherKey {
				return unknown
			}
			return outcomeOf(wanted[k])
		})
	})
}

func (c *column) within(op operator, values []literal, negate bool) condition {
	first, last := values[0], values[len(values)-1]
	var from, to *end
	if op != opLess && op != opAtMost {
		from = &end{first, op != opGreater}
	}
	if op != opGreater && op != opAtLeast {
		to = &end{last, op != opLess}
	}
	known := c.ask(first.kind, func(v view) bounds { return v.within(from, to) })
	if first.kind == schema.Text {
		known = c.orHidden(known, func(view) query { return everyDocument })
	}
	return c.predicate(known, negate, func(r *row) bool {
		return decide(c.keys(r, first.kind), negate, func(k key) outcome {
			if op == opBetween {
				return min(opAtLeast.accepts(k, first.key), opAtMost.accepts(k, last.key))
			}
			return op.accepts(k, first.key)
		})
	})
}
