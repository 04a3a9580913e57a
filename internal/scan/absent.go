package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
)

// mostAbsent is how many indices that are gone a position remembers, in order to notice their return.
const mostAbsent = 256

// absence is an index of a position that is no longer part of the source.
type absence struct {
	index string
	loss  string // what went with it; empty if nothing is known to
	// forget says that a position which goes on must drop it, or would take it for a loss later.
	forget bool
}

// absences holds p against the indices that are present, in the order of their names.
//
// A gap in a stream's generations proves nothing, as lifecycle actions skip
// numbers. But retention deletes the oldest index first: while one that we know
// is left, all later ones are. If none is, writes may have come and gone unseen.
func (p Position) absences(present []string) (found []absence) {
	anchored, newest := map[string]bool{}, map[string]string{} // by series
	for _, name := range slices.Sorted(maps.Keys(p)) {
		series := cluster.SeriesOf(name)
		if _, isPresent := slices.BinarySearch(present, name); isPresent {
			anchored[series] = true
			continue
		}
		gone := absence{index: name}
		if slices.ContainsFunc(present, func(other string) bool { return cluster.IsWholeCopy(other, name) }) {
			anchored[series], gone.forget = true, true // the copy is read from its beginning
		} else if unread := p[name].unread(); unread > 0 {
			gone.loss, gone.forget = fmt.Sprintf("with up to %d writes unread", unread), true
		}
		if cluster.Generation(name) >= cluster.Generation(newest[series]) {
			newest[series] = name
		}
		found = append(found, gone)
	}
	for i := range found {
		gone := &found[i]
		if series := cluster.SeriesOf(gone.index); series != "" && !anchored[series] {
			if gone.forget = true; gone.index == newest[series] {
				gone.loss = cmp.Or(gone.loss, "with any later writes to it: nothing is left of what was read of "+series+", so later indices may have gone too")
			}
		}
	}
	return found
}

// absences is of the layout. It is cheap while every index of the position is there.
func (c *changeReader) absences() []absence {
	present, known := make([]string, len(c.layout)), 0
	for i, index := range c.layout {
		present[i] = index.name
		if _, found := c.position[index.name]; found {
			known++
		}
	}
	if known == len(c.position) {
		return nil
	}
	return c.position.absences(present)
}

// checkAbsences fails for the losses that the user has not accepted.
func (c *changeReader) checkAbsences() error {
	var names, losses []string
	for _, gone := range c.absences() {
		accepted := slices.ContainsFunc(c.opts.AcceptLost, func(pattern string) bool { return cluster.Matches(pattern, gone.index) })
		if gone.loss != "" && !accepted {
			names, losses = append(names, gone.index), append(losses, "\n  "+gone.index+", "+gone.loss)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("indices were deleted, closed or taken out of %s before they had been read to their end:%s\n"+
		"Open them or put them back. To go on without them, run once with --accept-lost %s, or in a pipeline with those names in accept_lost",
		c.opts.Index, strings.Join(losses, ""), strings.Join(names, ","))
}

// noteAbsences tells of indices that have left the source, once checkAbsences
// has passed them, and returns those that the position need not keep.
func (c *changeReader) noteAbsences() (forget []string) {
	found, told := c.absences(), map[string]bool{}
	for _, gone := range found {
		switch {
		case gone.loss != "":
			c.opts.Warn(fmt.Sprintf("Going on without index %s, which has gone %s", gone.index, gone.loss))
		case !c.absent[gone.index]:
			c.opts.Warn(fmt.Sprintf("Index %s is no longer part of %s; what was read from it stays in the target", gone.index, c.opts.Index))
		}
		if told[gone.index] = true; gone.forget || len(found) > mostAbsent {
			forget = append(forget, gone.index)
		}
	}
	c.absent = told
	return forget
}
