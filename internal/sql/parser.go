package sql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reserved words name a column only in quotes.
var reserved = strings.Fields("SELECT FROM WHERE AND OR NOT IN BETWEEN LIKE IS NULL TRUE FALSE AS ORDER BY LIMIT")

// unsupported names the SQL that starts with each of these words. They are free as column names.
var unsupported = map[string]string{
	"GROUP": "GROUP BY", "HAVING": "HAVING", "DISTINCT": "DISTINCT", "CASE": "CASE", "WITH": "WITH", "ILIKE": "ILIKE",
	"JOIN": "JOIN", "INNER": "JOIN", "LEFT": "JOIN", "RIGHT": "JOIN", "FULL": "JOIN", "CROSS": "JOIN", "NATURAL": "JOIN",
	"UNION": "UNION", "INTERSECT": "INTERSECT", "EXCEPT": "EXCEPT",
	"INSERT": "INSERT", "UPDATE": "UPDATE", "DELETE": "DELETE", "CREATE": "CREATE", "DROP": "DROP", "ALTER": "ALTER",
}

type parser struct {
	lexer
	depth   int
	lastEnd int // of the last token taken
}

// Parse reads one SELECT. A fault in it is an *Error.
func Parse(text string) (statement *Statement, err error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the SQL is longer than the limit of %d bytes", MaxLength)
	}
	if !utf8.ValidString(text) {
		return nil, errorAt(text, strings.IndexRune(text, utf8.RuneError), "this is not UTF-8")
	}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Error:
			statement, err = nil, fault
		default:
			panic(fault)
		}
	}()
	p := &parser{lexer: lexer{text: text}}
	p.advance()
	return p.statement(), nil
}

func (p *parser) take() token {
	p.lastEnd = p.token.end
	return p.advance()
}

func (p *parser) accept(text string) bool {
	found := p.token.is(text)
	if found {
		p.take()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

func (p *parser) expected(what string) {
	t := p.token
	switch name := unsupported[strings.ToUpper(t.text)]; {
	case t.kind == tokenEnd:
		p.failAt(t.start, "syntax error: expected %s, but the statement ends", what)
	case t.kind == tokenWord && name == "JOIN":
		p.failAt(t.start, "JOIN is not supported: a statement reads one index or pattern, without joins")
	case t.kind == tokenWord && name != "":
		p.failAt(t.start, "%s is not supported", name)
	case t.is("SELECT"):
		p.failAt(t.start, "a subquery or second statement is not supported")
	case t.kind == tokenSymbol && strings.ContainsAny(t.text, "+-/%|"):
		p.failAt(t.start, "syntax error: arithmetic is not supported; write a name that holds %s in double quotes", t.text)
	}
	p.failAt(t.start, "syntax error: expected %s, found %.40q", what, t.text)
}

func (p *parser) statement() *Statement {
	s := &Statement{text: p.text, limit: noLimit}
	p.expect("SELECT")
	if p.token.is("DISTINCT") {
		p.expected("a column")
	}
	p.selectList(s)
	p.expect("FROM")
	p.table(s)
	if p.accept("WHERE") {
		s.where = p.disjunction()
	}
	if p.accept("ORDER") {
		p.expect("BY")
		for more := true; more; more = p.accept(",") {
			s.orderBy = append(s.orderBy, p.orderTerm())
		}
	}
	if p.accept("LIMIT") {
		s.limit = p.rowCount()
	}
	if p.accept("OFFSET") {
		s.offset = p.rowCount()
	}
	p.accept(";")
	if p.token.kind != tokenEnd {
		p.expected("the end of the statement")
	}
	return s
}

func (p *parser) selectList(s *Statement) {
	countAt := -1
	for more := true; more; more = p.accept(",") {
		it := item{operand: operand{kind: everything, at: p.token.start}}
		switch {
		case p.accept("*"):
		case p.token.is("COUNT") && p.peek().is("("):
			countAt = p.take().start
			p.take()
			if p.token.is("*") || p.token.kind == tokenNumber {
				p.take()
			} else {
				it.operand = p.column()
			}
			p.expect(")")
			it.as = p.alias()
		default:
			it.operand = p.column()
			it.as = p.alias()
		}
		s.items = append(s.items, it)
	}
	if s.count = countAt >= 0; s.count && len(s.items) > 1 {
		p.failAt(countAt, "COUNT must stand alone: GROUP BY is not supported")
	}
}

func (p *parser) alias() string {
	if p.accept("AS") {
		if !p.atName() && p.token.kind != tokenString {
			p.expected("a name")
		}
		return p.take().text
	}
	if p.atName() && !p.token.is("OFFSET") && (p.token.kind == tokenName || unsupported[strings.ToUpper(p.token.text)] == "") {
		return p.take().text
	}
	return ""
}

func (p *parser) atName() bool {
	return p.token.kind == tokenName || (p.token.kind == tokenWord && !slices.ContainsFunc(reserved, p.token.is))
}

func (p *parser) table(s *Statement) {
	switch t := p.token; {
	case t.is("("):
		p.failAt(t.start, "a subquery is not supported")
	case (t.kind == tokenName || t.kind == tokenString) && t.text != "":
		s.From = p.take().text
	case p.atName() && t.kind == tokenWord, t.kind == tokenNumber, t.is("*"), t.is("."), t.kind == tokenWord && !p.endsWord():
		s.From = p.bare(func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(";()'\"`", r) })
	default:
		p.expected("the name of an index")
	}
	s.alias = p.alias()
	if strings.HasSuffix(s.From, ",") || p.token.is(",") {
		p.failAt(p.token.start, "JOIN is not supported; to read several indices as one table, write a,b without a space")
	}
}

// endsWord tells the keyword in `FROM order by` from the name in `FROM order-2026`.
func (p *parser) endsWord() bool {
	return p.token.end == len(p.text) || !strings.ContainsRune("-.*,", rune(p.text[p.token.end]))
}

// column reads a dotted path, each part of which may be quoted.
func (p *parser) column() operand {
	if !p.atName() {
		p.expected("a column")
	}
	if p.token.is("CASE") && p.peek().is("WHEN") || p.token.is("DISTINCT") && p.peek().kind == tokenWord {
		p.expected("a column")
	}
	first := p.take()
	if first.kind == tokenWord && p.token.is("(") {
		p.failAt(first.start, "the function %s is not supported here: there are only COUNT(*) and MATCH(field, 'text'), and no GROUP BY", strings.ToUpper(first.text))
	}
	column := operand{quoted: first.kind == tokenName, at: first.start}
	parts := []string{first.text}
	for p.token.start == p.lastEnd && strings.HasPrefix(p.text[p.lastEnd:], ".") {
		p.token.end = p.token.start + 1 // in a.1, the dot starts no number
		p.take()
		switch p.token.kind {
		case tokenName:
			column.quoted = true
		case tokenWord, tokenNumber:
			p.token.end = p.token.start + prefixLength(p.text[p.token.start:], isWordPart)
			p.token.text = p.text[p.token.start:p.token.end]
		default:
			p.expected("a name after the dot")
		}
		parts = append(parts, p.take().text)
	}
	column.text = strings.Join(parts, ".")
	return column
}

func (p *parser) orderTerm() (term orderTerm) {
	if p.token.kind == tokenNumber {
		term.operand = p.operand()
	} else {
		term.operand = p.column()
	}
	term.descending = !p.accept("ASC") && p.accept("DESC")
	term.nullsFirst = !term.descending
	if p.accept("NULLS") {
		if term.nullsFirst = p.accept("FIRST"); !term.nullsFirst {
			p.expect("LAST")
		}
	}
	return term
}

func (p *parser) rowCount() int64 {
	n, err := strconv.ParseInt(p.token.text, 10, 64)
	if p.token.kind != tokenNumber || err != nil {
		p.failAt(p.token.start, "syntax error: expected a whole number of rows")
	}
	p.take()
	return min(n, 1<<61) // so that LIMIT and OFFSET can be added
}
