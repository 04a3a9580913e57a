package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

// ErrLeftOut is Route's answer for a system index that has come to match the source.
var ErrLeftOut = errors.New("left out of the copy")

// Route is for each _index that the documents turn out to have, before any of
// them is written. It returns the index or data stream that they belong to,
// having created its like on the target if it is new.
func (m *Migration) Route(ctx context.Context, index string) (source string, err error) {
	if cluster.MatchedByChance(m.Expression, index) {
		return "", ErrLeftOut
	}
	if m.Source != nil && !m.Catalog.holding(index).has(index) {
		if err := m.describeAgain(ctx); err != nil {
			return "", err
		}
	}
	m.Catalog.Add(index) // if it has been deleted since, or a file has it
	source = m.Catalog.holding(index).Name
	plan := m.planByName
	switch {
	case m.Name != "" && m.awaitsSource(m.Steps[0]):
		plan = m.planNamed
	case m.Name != "":
		return source, m.admit(source)
	case m.step(source) != nil:
		return source, nil
	}
	if err := plan(ctx); err != nil {
		return "", err
	}
	return source, m.Create(ctx)
}

func (d *Definition) has(index string) bool {
	return d != nil && slices.ContainsFunc(d.indices, func(known cluster.Index) bool { return known.Name == index })
}

// describeAgain also brings over the fields that a stream has gained by a
// rollover, which is when a changed template takes effect.
func (m *Migration) describeAgain(ctx context.Context) error {
	catalog, err := Describe(ctx, m.Source, m.Expression)
	if err != nil {
		return err
	}
	for _, d := range catalog.Definitions {
		earlier := m.Catalog.holding(d.Name)
		if d.Stream == nil || earlier == nil || earlier.has(d.indices[len(d.indices)-1].Name) {
			continue
		}
		if s := m.step(cmp.Or(m.Name, d.Name)); s != nil {
			// A target that the user has made keeps its own rules for new fields.
			_, mappings := translate(m.server, func(string) {}, d.Settings, d.Mappings)
			if err := addFields(ctx, m.Target, s.Name, mappings, s.Action == Use); err != nil {
				m.Warn(fmt.Sprintf("%s: %v", s.Name, err))
			}
		}
	}
	m.Catalog = catalog
	return nil
}
