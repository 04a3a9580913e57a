package sql

import "strings"

var comparisons = map[string]operator{
	"=": opIn, "==": opIn, "<>": opIn, "!=": opIn,
	"<": opLess, "<=": opAtMost, ">": opGreater, ">=": opAtLeast,
}

func (p *parser) disjunction() *expression { return p.series(opOr, "OR", p.conjunction) }

func (p *parser) conjunction() *expression { return p.series(opAnd, "AND", p.negation) }

func (p *parser) series(op operator, keyword string, part func() *expression) *expression {
	e := &expression{op: op, start: p.token.start}
	for more := true; more; more = p.accept(keyword) {
		e.parts = append(e.parts, part())
	}
	if e.end = p.lastEnd; len(e.parts) == 1 {
		return e.parts[0]
	}
	return e
}

func (p *parser) negation() (e *expression) {
	start := p.token.start
	if p.depth > MaxDepth {
		p.failAt(start, "conditions are nested more than %d deep, which is the limit", MaxDepth)
	}
	p.depth++
	switch {
	case p.accept("NOT"):
		e = negated(p.negation(), true)
	case p.accept("("):
		e = p.disjunction()
		p.expect(")")
	case p.token.is("MATCH") && p.peek().is("("):
		e = p.match()
	default:
		e = p.predicate()
	}
	p.depth--
	e.start, e.end = start, p.lastEnd
	return e
}

func negated(e *expression, negate bool) *expression {
	if negate {
		return &expression{op: opNot, parts: []*expression{e}}
	}
	return e
}

func (p *parser) match() *expression {
	p.take()
	p.take()
	e := &expression{op: opMatch, subject: p.column()}
	p.expect(",")
	e.arguments = []operand{p.string()}
	p.expect(")")
	return e
}

func (p *parser) predicate() *expression {
	e := &expression{op: opIn, subject: p.operand()}
	if op, found := comparisons[p.token.text]; found && p.token.kind == tokenSymbol {
		symbol := p.take()
		e.op, e.arguments = op, []operand{p.operand()}
		return negated(e, symbol.is("<>") || symbol.is("!="))
	}
	if p.accept("IS") {
		return p.is(e.subject)
	}
	negate := p.accept("NOT")
	switch {
	case p.accept("IN"):
		p.expect("(")
		for more := true; more; more = p.accept(",") {
			e.arguments = append(e.arguments, p.operand())
		}
		p.expect(")")
	case p.accept("BETWEEN"):
		low := p.operand()
		p.expect("AND")
		e.op, e.arguments = opBetween, []operand{low, p.operand()}
	case p.accept("LIKE"):
		e.op, e.arguments = opLike, []operand{p.operand()}
		if p.accept("ESCAPE") {
			e.arguments = append(e.arguments, p.string())
		}
	case negate:
		p.expected("IN, BETWEEN or LIKE")
	case p.atConditionEnd() && (e.subject.kind == columnOperand || e.subject.kind == booleanLiteral):
		e.arguments = []operand{{kind: booleanLiteral, text: "true", at: e.subject.at}}
	default:
		p.expected("a comparison, IN, BETWEEN, LIKE or IS")
	}
	return negated(e, negate)
}

func (p *parser) atConditionEnd() bool {
	t := p.token
	return t.kind == tokenEnd || t.is("AND") || t.is("OR") || t.is(")") || t.is(";") || t.is("ORDER") || t.is("LIMIT") || t.is("GROUP")
}

func (p *parser) is(subject operand) *expression {
	negate := p.accept("NOT")
	if p.token.is("TRUE") || p.token.is("FALSE") {
		equal := &expression{op: opIn, subject: subject, arguments: []operand{p.operand()}}
		return negated(&expression{op: opIsTrue, parts: []*expression{equal}}, negate)
	}
	p.expect("NULL")
	return negated(&expression{op: opNotNull, subject: subject}, !negate)
}

func (p *parser) operand() operand {
	t := p.token
	switch {
	case t.kind == tokenString:
		return p.string()
	case t.kind == tokenNumber:
		return operand{kind: numberLiteral, text: p.take().text, at: t.start}
	case (t.is("-") || t.is("+")) && p.peek().kind == tokenNumber:
		return operand{kind: numberLiteral, text: strings.TrimPrefix(p.take().text, "+") + p.take().text, at: t.start}
	case t.is("TRUE"), t.is("FALSE"):
		return operand{kind: booleanLiteral, text: strings.ToLower(p.take().text), at: t.start}
	case p.accept("NULL"):
		return operand{kind: nullLiteral, at: t.start}
	case (t.is("DATE") || t.is("TIMESTAMP")) && p.peek().kind == tokenString:
		p.take()
		return operand{kind: dateLiteral, text: p.take().text, at: t.start}
	case t.is("(") && p.peek().is("SELECT"):
		p.take()
	case p.atName():
		return p.column()
	}
	p.expected("a column or a value")
	return operand{}
}

func (p *parser) string() operand {
	if p.token.kind != tokenString {
		p.expected("text in single quotes")
	}
	t := p.take()
	return operand{kind: stringLiteral, text: t.text, at: t.start}
}
