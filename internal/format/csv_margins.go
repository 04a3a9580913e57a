package format

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// A report's first and last row may speak of the columns and be no data. Such
// a row is rejected where it alone would make text of a column.

var (
	unitName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\D+|\D*m[23]\D*|\D*/s2\D*)$`) })

	missingValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(#?n/?a|nan|null|none|nil|[-?.]+)$`) })

	totalsLabel = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(grand |sub-?)?(total[es]?|totaal|sum|summe|gesamt|gesamtergebnis) ?:?$`)
	})
)

// margins are the lines of a row of units and of one of totals, or zero.
type margins struct{ units, totals int }

// setMarginsAside takes back what such rows have said against the columns' types.
func (s *survey) setMarginsAside() {
	if len(s.top) == 0 {
		return
	}
	m := margins{units: s.top[0].line}
	if totalsLabel().Match(s.bottom.text) {
		m.totals = s.bottom.line
	}
	spoils := func(c placedCell) bool {
		return slices.ContainsFunc(s.evidence[c.column].spoiledBy(m), func(t *trial) bool { return t.misfit.line == c.line || t.lastMisfit == c.line })
	}
	if len(s.names) == 1 || slices.ContainsFunc(s.top, func(c placedCell) bool { return !unitName().Match(c.text) || !spoils(c) }) ||
		!slices.ContainsFunc(s.top, func(c placedCell) bool { return !missingValue().Match(c.text) }) {
		m.units = 0
	} else {
		s.setAside(s.top[0], "units")
	}
	if m.totals != 0 && spoils(s.bottom) {
		s.setAside(s.bottom, "totals")
	} else if m.totals != 0 {
		s.note(m.totals, fmt.Sprintf("this looks like a row of totals (%q), and is loaded like any other: remove it, or sums will count it too", s.bottom.text))
		m.totals = 0
	}
	for i := range s.evidence {
		e := &s.evidence[i]
		for _, t := range e.spoiledBy(m) {
			t.misfit, e.filled = sighting{}, t.fits
		}
	}
}

func (s *survey) setAside(c placedCell, what string) {
	cause := fmt.Errorf("this looks like a row of %s, and %.60q would make text of the column %q: remove the row", what, c.text, s.nameOf(c.column))
	s.asides = append(s.asides, aside{c.line, cause})
}

// spoiledBy returns the readings that all cells fit but those in the margins,
// unless the column has a type even so.
func (e *evidence) spoiledBy(m margins) (spoiled []*trial) {
	for r := range plainText {
		if e.allFit(r) {
			return nil
		}
		t, others := &e.trials[r], e.filled
		if t.misfit.line == m.units {
			others--
		}
		if t.lastMisfit == m.totals {
			others--
		}
		if t.fits > 0 && t.fits == others {
			spoiled = append(spoiled, t)
		}
	}
	return spoiled
}
