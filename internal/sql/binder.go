package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/scan"
	"github.com/esferry/esferry/internal/schema"
)

// binder ties a statement's names to a schema.
type binder struct {
	*Statement
	schema   *schema.Schema
	hiding   hiding
	columns  map[string]*column
	warnings []string
	matches  int // the MATCH conditions so far
}

var metadataColumns = map[string]func(*scan.Hit) string{
	"_id":    func(hit *scan.Hit) string { return hit.ID },
	"_index": func(hit *scan.Hit) string { return hit.Index },
}

func (b *binder) errorAt(offset int, format string, args ...any) error {
	return errorAt(b.text, offset, format, args...)
}

// column finds the column that o names.
func (b *binder) column(o operand) (*column, error) {
	names := []string{o.text}
	if table, rest, dotted := strings.Cut(o.text, "."); dotted && (strings.EqualFold(table, b.alias) || table == b.From) {
		names = append(names, rest)
	}
	for _, name := range names {
		if c := b.lookup(name); c != nil && len(c.Types()) > 0 {
			return c, nil
		}
	}
	name := names[len(names)-1]
	if !o.quoted {
		alike := slices.DeleteFunc(b.schema.Names(), func(other string) bool { return !strings.EqualFold(other, name) })
		if len(alike) == 1 {
			return b.lookup(alike[0]), nil
		}
	}
	if c := b.lookup(name); c != nil { // stored, perhaps, without being mapped
		if top, _, _ := strings.Cut(name, "."); !slices.Contains(b.schema.Names(), top) {
			b.warnings = append(b.warnings, fmt.Sprintf("The column %.100q is not mapped, so it is NULL where a document lacks it%s", name, b.hint(name)))
		}
		return c, nil
	}
	return nil, b.errorAt(o.at, "unknown column %.100q in %s%s", name, b.From, b.hint(name))
}

func (b *binder) hint(name string) string {
	nearest, alike := schema.Nearest(name, b.schema.Names())
	switch {
	case nearest == "":
		return ", which has no columns"
	case !alike:
		return fmt.Sprintf("; the nearest is %q (text goes in single quotes)", nearest)
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}

func (b *binder) lookup(name string) *column {
	if c := b.columns[name]; c != nil {
		return c
	}
	c := &column{metadata: metadataColumns[name], hiding: b.hiding}
	if c.metadata != nil {
		field := schema.Field{Path: name, Type: "keyword", InSource: true}
		c.Column = schema.Column{Name: name, Variants: []schema.Variant{{Definition: schema.Definition{Field: field}}}}
	} else if found, ok := b.schema.Column(name); ok {
		c.Column = found
	} else {
		return nil
	}
	c.kind = c.Kind()
	if len(c.Variants) > 1 || len(c.Shadowed) > 0 {
		c.byIndex = map[string]*reader{}
	}
	for _, index := range c.Shadowed {
		c.byIndex[index] = &reader{} // whose slot stays empty
	}
	for _, variant := range c.Variants {
		d := &reader{Field: variant.Field, kind: variant.Kind(), view: viewOf(variant.Definition)}
		c.readers = append(c.readers, d)
		if c.byIndex != nil {
			for _, index := range variant.Indices {
				c.byIndex[index] = d
			}
		}
	}
	b.columns[name] = c
	return c
}

// stored is column for one whose values are read from the documents.
func (b *binder) stored(o operand) (*column, error) {
	c, err := b.column(o)
	if err == nil && slices.ContainsFunc(c.Variants, func(v schema.Variant) bool { return !v.InSource }) {
		err = b.errorAt(o.at, "%s is not kept in _source, so its values cannot be read", c.Name)
	}
	return c, err
}
