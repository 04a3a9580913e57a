package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/schema"
)

// checkTables refuses a copy of which the headers show that every row would be rejected.
func (p *copyPlan) checkTables() error {
	id, needsIndex := p.flags.String("id"), p.target.kind == indexEndpoint && p.target.index == ""
	if p.source.kind != fileEndpoint || id == "" && !needsIndex || !p.mayReadSource() {
		return nil
	}
	tables, err := p.files.Tables()
	for _, t := range tables {
		if needsIndex && !slices.Contains(t.Columns, adapter.MetaIndex) {
			return &migrate.RefusedError{Reason: fmt.Sprintf("the rows of %s name no index: end the target's URL with /INDEX", t.Name)}
		}
		names := t.Columns
		if at := slices.Index(t.Columns, id); p.target.kind == indexEndpoint {
			if names = t.Fields; at >= 0 {
				p.idField = t.Fields[at]
			}
		}
		holdsID := func(name string) bool { return strings.HasPrefix(p.id()+".", name+".") } // a cell may be an object
		if id != "" && !slices.ContainsFunc(names, holdsID) {
			nearest, _ := schema.Nearest(id, t.Columns)
			return &migrate.RefusedError{Reason: fmt.Sprintf("--id: %s has no column %q; the nearest is %q", t.Name, id, nearest)}
		}
	}
	return err
}

// id is the field that --id means.
func (p copyPlan) id() string { return cmp.Or(p.idField, p.flags.String("id")) }
