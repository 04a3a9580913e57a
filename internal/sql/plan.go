package sql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/scan"
	"github.com/esferry/esferry/internal/schema"
)

// Plan is a statement, split into what the server does and what is left to do here.
type Plan struct {
	// Warnings name the columns that may be mistyped.
	Warnings []string

	statement *Statement
	schema    *schema.Schema
	header    []string
	outputs   []output // none for whole documents and for a count

	where     bounds
	filter    *condition // the conditions that the server cannot decide; nil if there are none
	filterSQL []string
	order     ordering

	hiding hiding
	hiders query // the documents that would prove that assumption wrong
	wary   *Plan // the plan that assumes nothing

	paths  pathTree
	fields []string // the paths in the tree, each at its slot less one
}

type output struct {
	*column
	name   string
	prefix string // what stands before its value in a row
}

// Plan reads the schema of the statement's indices, and plans for it.
func (s *Statement) Plan(ctx context.Context, client *cluster.Client) (*Plan, error) {
	indices, err := schema.Fetch(ctx, client, s.From)
	if err != nil {
		return nil, err
	}
	server, err := client.Server(ctx)
	if err != nil {
		return nil, err
	}
	return s.planFor(indices, server)
}

func (s *Statement) planFor(indices *schema.Schema, server cluster.Server) (*Plan, error) {
	p, err := s.planAssuming(indices, hiding{server.ListsLongStrings(), noDocument})
	if err != nil {
		return nil, err
	}
	if p.wary, err = s.planAssuming(indices, hiding{server.ListsLongStrings(), everyDocument}); err != nil {
		return nil, err
	}
	p.hiders = p.wary.hidersAgainst(p)
	return p, nil
}

func (s *Statement) planAssuming(indices *schema.Schema, h hiding) (*Plan, error) {
	b := &binder{Statement: s, schema: indices, hiding: h, columns: map[string]*column{}}
	p := &Plan{statement: s, schema: indices, hiding: h}
	for _, step := range []func(*binder) error{p.planOutputs, p.planWhere, p.planOrder} {
		if err := step(b); err != nil {
			return nil, err
		}
	}
	p.Warnings = slices.Compact(b.warnings)
	return p, nil
}

// Check refuses options of a read that the statement would overrule or that would change its meaning.
func (s *Statement) Check(o scan.Options) error {
	switch {
	case o.Index != "" || len(o.Query) > 0 || len(o.Sort) > 0 || len(o.Fields) > 0 || o.Limit > 0:
		return errors.New("sql takes the place of index, query, fields, sort and limit: leave those out")
	case o.Follow || o.From != nil:
		return errors.New("sql is planned for the mappings as they are at the start, so it goes with neither follow nor checkpoint")
	case o.Partition.String() != "" && (s.count || len(s.orderBy) > 0 || s.limit != noLimit || s.offset > 0):
		return errors.New("COUNT, ORDER BY and LIMIT concern all rows, so they do not go with partition")
	}
	o.Index = s.From
	return o.Check()
}

// Columns names the result's columns. For SELECT *, whose rows are whole documents, they are dotted paths,
// or nil where the mapping does not list every field.
func (p *Plan) Columns() []string { return p.header }

func (p *Plan) wholeDocuments() bool { return len(p.outputs) == 0 && !p.statement.count }

func (p *Plan) planOutputs(b *binder) error {
	if first := b.items[0]; b.count {
		if p.header = []string{first.as}; first.as == "" {
			p.header[0] = "count"
		}
		return nil
	} else if len(b.items) == 1 && first.kind == everything {
		p.header = b.schema.KnownHeader()
		return nil
	}
	for _, it := range b.items {
		if it.kind == everything {
			for _, name := range b.schema.Header() {
				if !slices.Contains(p.header, name) {
					p.addOutput(b.lookup(name), name)
				}
			}
			continue
		}
		c, err := b.stored(it.operand)
		if err != nil {
			return err
		}
		if it.as == "" {
			it.as = c.Name
		}
		if slices.Contains(p.header, it.as) {
			return b.errorAt(it.at, "two columns would be named %q: rename one with AS", it.as)
		}
		p.addOutput(c, it.as)
	}
	return nil
}

func (p *Plan) addOutput(c *column, name string) {
	separator := ","
	if len(p.outputs) == 0 {
		separator = "{"
	}
	p.header, p.outputs = append(p.header, name), append(p.outputs, output{c, name, separator + quote(name) + ":"})
	p.read(c)
}

// read has a column fetched, and found in each row.
func (p *Plan) read(c *column) {
	if c.metadata != nil {
		return
	}
	for _, d := range c.readers {
		node := &p.paths
		for name := range strings.SplitSeq(d.Source, ".") {
			if node.children == nil {
				node.children = map[string]*pathTree{}
			}
			if node.children[name] == nil {
				node.children[name] = &pathTree{}
			}
			node = node.children[name]
		}
		slot := &node.valueSlot
		if d.kind == schema.Object || d.kind == schema.Untyped {
			slot = &node.slot
		}
		if *slot == 0 {
			p.fields = append(p.fields, d.Source)
			*slot = len(p.fields)
		}
		d.slot = *slot
	}
}

func (p *Plan) planWhere(b *binder) error {
	parts := conjuncts(b.where)
	if counted := b.items[0]; b.count && counted.kind == columnOperand {
		parts = append(parts, &expression{op: opNotNull, subject: counted.operand})
	}
	var known []bounds
	var left []condition
	clauses := 0
	for _, e := range parts {
		c, err := b.condition(e, false)
		if err != nil {
			return err
		}
		if clauses+c.clauses() > clauseBudget || c.depth() > depthBudget {
			c.bounds = undecided
		}
		clauses, known = clauses+c.clauses(), append(known, c.bounds)
		if c.exact() {
			continue
		}
		text := b.text[e.start:e.end]
		if text == "" {
			text = e.subject.text + " IS NOT NULL"
		}
		left, p.filterSQL = append(left, c), append(p.filterSQL, text)
	}
	if p.where = join(allOf, known...); len(left) > 0 {
		p.filter = new(joinConditions(true, left))
		for _, c := range p.filter.reads {
			p.read(c)
		}
	}
	return nil
}

func conjuncts(e *expression) (parts []*expression) {
	switch {
	case e == nil:
	case e.op != opAnd:
		parts = []*expression{e}
	default:
		for _, part := range e.parts {
			parts = append(parts, conjuncts(part)...)
		}
	}
	return parts
}

func (p *Plan) planOrder(b *binder) error {
	var keys []sortKey
	for _, term := range b.orderBy {
		if b.count { // one row has no order
			break
		}
		c, err := p.orderColumn(b, term.operand)
		if err != nil {
			return err
		}
		if c.kind == schema.Object {
			return b.errorAt(term.at, "%s is an object: order by one of its fields", c.Name)
		}
		if !slices.ContainsFunc(keys, func(k sortKey) bool { return k.column == c }) {
			keys = append(keys, sortKey{c, term.descending, term.nullsFirst})
		}
	}
	if p.order = newOrdering(keys, !b.sortHere); p.sortsHere() {
		for _, k := range keys {
			p.read(k.column)
		}
	}
	return nil
}

func (p *Plan) sortsHere() bool { return p.order.breaksTies() || p.order.strays != noDocument }

// orderColumn prefers a name of the result to a name of the index, as SQL does.
func (p *Plan) orderColumn(b *binder, o operand) (*column, error) {
	if o.kind == numberLiteral {
		n, err := strconv.Atoi(o.text)
		if p.header == nil {
			return nil, b.errorAt(o.at, "ORDER BY needs a name here, as the mapping does not list every column")
		}
		if err != nil || n < 1 || n > len(p.header) {
			return nil, b.errorAt(o.at, "ORDER BY takes a column, or its number from 1 to %d", len(p.header))
		}
		o.text, o.quoted = p.header[n-1], true
	}
	at := slices.Index(p.header, o.text)
	if at < 0 && !o.quoted && b.lookup(o.text) == nil {
		at = slices.IndexFunc(p.header, func(name string) bool { return strings.EqualFold(name, o.text) })
	}
	if at >= 0 && len(p.outputs) > 0 {
		return p.outputs[at].column, nil
	}
	return b.stored(o)
}
