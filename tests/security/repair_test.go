package security

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

var everyLicence = []string{accept, "--max-deletes", "1000", "--max-overwrites", "1000"}

// requireNoRepair runs a repair of target without and with every flag that allows more, and finds it refused and the target unchanged.
func (f fixture) requireNoRepair(source, target string, says ...string) {
	f.t.Helper()
	before := f.Sources(target)
	for _, flags := range [][]string{nil, everyLicence} {
		rig.Run(f.t, slices.Concat([]string{"verify", source, f.IndexURL(target), "--repair"}, flags)...).Failed(says...)
		require.Equal(f.t, before, f.Sources(target))
	}
}

func TestARepairChangesNothingWhereSecurityHidesAPartOfTheSource(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		source, complete := f.index("source", "p"), f.index("complete", "p")
		for _, user := range f.NewUsers(f.role(f.hidingField(source)), f.role(f.hidingDocuments(source))) {
			f.requireNoRepair(user.IndexURL(source), complete, source, "security hides")

			dump := f.path("dump.jsonl")
			rig.Run(t, "copy", user.IndexURL(source), dump, accept).Succeeded()
			f.requireNoRepair(dump, complete, "security hides")
		}
	})
}

func TestARepairChangesNothingWhereSecurityHidesAPartOfTheTarget(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		source, target := f.index("source", "p"), f.index("target", "p")
		grant := f.hidingDocuments(target)
		grant.Privileges = slices.Concat(grant.Privileges, f.write)
		versions := func() string {
			return f.Must("GET", "/"+target+"/_stats/indexing", "").Get("_all.total.indexing.index_total").Raw
		}
		before := versions()
		rig.Run(t, "verify", f.IndexURL(source), f.user(grant).IndexURL(target), "--repair", accept).Failed(target, "security hides")
		require.Equal(t, before, versions())
	})
}

func TestARepairDoesNotOverwriteACopyWithMaskedValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openSearch)
	source, complete := f.index("source", "p"), f.index("complete", "p")
	user := f.user(rig.Grant{Name: source, Privileges: f.full(), Masked: "ssn"})
	rig.Run(t, "verify", user.IndexURL(source), f.IndexURL(complete), "--repair").Failed("nothing was changed")
	require.Equal(t, rig.Sources(peopleOf("p")), f.Sources(complete))
}

func TestARepairChangesNothingWithRightsOnAPartOfThePattern(t *testing.T) {
	onBoth(t, func(_ *testing.T, f fixture) {
		pattern, first, _ := f.pair()
		f.requireNoRepair(f.user(on(first, f.full())).IndexURL(pattern), f.index("complete", "one", "two"), "read")
	})
}

func TestARepairChangesNothingThroughAnAliasWhoseFilterIsWithheld(t *testing.T) {
	onBoth(t, func(_ *testing.T, f fixture) {
		source, complete, alias := f.index("source", "p"), f.index("complete", "p"), f.Name("most")
		f.Must("PUT", "/"+source+"/_alias/"+alias, `{"filter":`+mostShown+`}`)
		f.requireNoRepair(f.user(on(alias, f.read, f.maintenance)).IndexURL(alias), complete, alias, f.metadata[0])
	})
}

func TestVerifyDoesNotCallASideEqualThatItCouldNotRefresh(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		source, target := f.index("source", "p"), f.index("target", "p")
		users := f.NewUsers(f.role(on(target, f.read, f.metadata, f.monitor)), f.role(on(target, f.read, f.metadata)))
		// The statistics show that no write is pending.
		rig.Run(t, "verify", f.IndexURL(source), users[0].IndexURL(target)).Succeeded("equal")
		f.writeUnrefreshed(target)
		for _, user := range users {
			rig.Run(t, "verify", f.IndexURL(source), user.IndexURL(target)).Failed(target, f.maintenance[0])
			rig.Run(t, "verify", user.IndexURL(target), f.IndexURL(source)).Failed(target, f.maintenance[0])
		}
		f.requireNoRepair(users[1].IndexURL(target), f.index("complete", "p", "q"), target, f.maintenance[0])
	})
}
