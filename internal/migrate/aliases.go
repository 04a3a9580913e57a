package migrate

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"github.com/esferry/esferry/internal/cluster"
)

const writeFlag = "is_write_index"

// holders are the indices that a name stands for on one side of the copy.
func (m *Migration) holders(ctx context.Context, side *cluster.Client, alias string) ([]string, error) {
	type answer struct {
		cluster.Target
		err error
	}
	found := once(m, fmt.Sprintf("alias %s on %p", alias, side), func() (a answer) {
		a.Target, a.err = side.FindTarget(ctx, alias)
		return a
	})
	var names []string
	for _, index := range found.Indices {
		names = append(names, index.Name)
	}
	return names, found.err
}

// otherHolders are the target's indices that have an alias, but for the step's, which another partition may just have made.
func (m *Migration) otherHolders(ctx context.Context, s *Step, alias string) ([]string, error) {
	holders, err := m.holders(ctx, m.Target, alias)
	if cluster.Withheld(err) {
		return nil, refuse("%s would get the alias %s, and this user cannot tell whether the target has that on other indices: "+
			"grant %s on both names, and the right to manage aliases, or create %[1]s beforehand (%[4]v)",
			s.Name, alias, m.server.Privilege(cluster.ViewMetadata), err)
	}
	return slices.DeleteFunc(holders, func(holder string) bool { return cluster.StreamOrIndex(holder) == s.Name }), err
}

func aliasInUse(alias string, holders []string) string {
	more := ""
	if len(holders) > 1 {
		more = fmt.Sprintf(" and %d more", len(holders)-1)
	}
	return fmt.Sprintf("the alias %s is left out: on the target it names %s%s, and stays so", alias, slices.Min(holders), more)
}

// planAliases leaves out each alias that the target uses for something else.
func (m *Migration) planAliases(ctx context.Context, s *Step) error {
	aliases := maps.Clone(s.Definition.Aliases)
	s.Definition.Aliases = aliases
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		holders, err := m.otherHolders(ctx, s, alias)
		switch {
		case err != nil:
			return err
		case len(holders) == 0:
		case cluster.StreamOrIndex(holders[0]) == alias:
			s.Problems = append(s.Problems, fmt.Sprintf("its alias %s is the name of an index or a data stream there", alias))
		case m.Source == nil || !m.joinAlias(ctx, s, alias, holders):
			delete(aliases, alias)
			s.note(aliasInUse(alias, holders))
		}
	}
	return nil
}

// joinAlias reports whether an alias on the target mirrors the live source's, so
// that a new index belongs in it. After a rollover, the earlier ones hand it over.
func (m *Migration) joinAlias(ctx context.Context, s *Step, alias string, holders []string) bool {
	var actions []object
	own := s.Definition.Aliases[alias]
	writes, yields := own[writeFlag] == true, false
	set := func(holder string, properties object) {
		add := object{"index": holder, "alias": alias}
		maps.Copy(add, properties)
		if properties[writeFlag] == true {
			add[writeFlag] = false
		}
		actions = append(actions, object{"add": add})
	}
	for _, holder := range holders {
		source := m.Catalog.holding(holder)
		described := source != nil && !source.Unknown
		copied := m.step(holder) != nil || m.identities != nil && m.identities.stored[holder] != ""
		switch {
		case described && source.Aliases[alias] != nil:
			if writes {
				set(holder, source.Aliases[alias])
			}
		case described && (copied || rolledOverTo(holder, s.Name)):
			actions = append(actions, object{"remove": object{"index": holder, "alias": alias}})
		case copied: // and deleted on the source since
			if writes {
				set(holder, own)
			}
		default:
			// It may have come by another copy. If the source does not tell, the alias stays as it is.
			if onSource, _ := m.holders(ctx, m.Source, alias); !slices.Contains(onSource, holder) {
				return false
			}
			yields = writes
		}
	}
	if yields {
		own = maps.Clone(own)
		delete(own, writeFlag)
		s.Definition.Aliases[alias] = own
		s.note(fmt.Sprintf("it is not made the write index of the alias %s, which the target has on other indices", alias))
	}
	s.realias = append(s.realias, actions...)
	return true
}

// seriesName splits the name of a rollover index, or the date math for one, into its stem, its date and its number.
var seriesName = regexp.MustCompile(`^(.*?)([-._\d]*)-(\d+)>?$`)

// rolledOverTo reports whether two names are of one series, in this order.
func rolledOverTo(earlier, later string) bool {
	a, b := seriesName.FindStringSubmatch(earlier), seriesName.FindStringSubmatch(later)
	// The first may have any number, and a rollover gives six digits.
	return a != nil && b != nil && a[1] == b[1] && numberOf(a) < cluster.Generation(later)
}

func numberOf(series []string) int {
	number, _ := strconv.Atoi(series[3])
	return number
}

// planDateMath keeps the date math of a rollover index for as long as it gives
// the index's name. A server takes it in no other way than as a new index's name.
func (m *Migration) planDateMath(ctx context.Context, s *Step) {
	d := &s.Definition
	series := seriesName.FindStringSubmatch(d.DateMath)
	if series != nil && m.Target.GivesName(ctx, d.DateMath, s.Name) {
		return
	}
	d.DateMath = ""
	for _, alias := range slices.Sorted(maps.Keys(d.Aliases)) {
		if series != nil && d.Aliases[alias][writeFlag] != false {
			next := url.QueryEscape(fmt.Sprintf("%s%s-%06d>", series[1], series[2], numberOf(series)+1))
			s.note(fmt.Sprintf("its rollovers would keep the date in its name: after the last copy, POST /%s/_rollover/%s gives them their own again", alias, next))
		}
	}
}
