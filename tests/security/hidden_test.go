package security

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

const accept = "--allow-partial-source"

func (f fixture) hidingDocuments(index string) rig.Grant {
	return rig.Grant{Name: index, Privileges: f.full(), Query: mostShown}
}

func (f fixture) hidingField(index string) rig.Grant {
	return rig.Grant{Name: index, Privileges: f.full(), Hidden: "ssn"}
}

func TestHiddenDocumentsAndFieldsAreRefusedUnlessAccepted(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		pattern, first, second := f.pair()
		users := f.NewUsers(f.role(on(first, f.full()), f.hidingDocuments(second)), f.role(on(first, f.full()), f.hidingField(second)))
		for i, hidden := range []string{"documents", "fields"} {
			user := users[i]
			for _, expression := range []string{second, pattern} {
				require.Empty(t, f.export(user, expression).Failed(second, "security hides some of its "+hidden, accept).Stdout)
			}
			f.export(user, second, "--follow").Failed(second, hidden)
			rig.Run(t, "verify", user.IndexURL(second), user.IndexURL(second)).Failed(second, hidden)
			rig.Run(t, "copy", user.IndexURL(second), f.IndexURL(f.Name("copy"))).Failed(second, hidden)
			require.Equal(t, 404, f.Do("GET", "/"+f.Name("copy"), "").Status)
			require.Equal(t, people, lineCount(f.export(user, first).Succeeded()), "nothing of this index is hidden")
		}
		require.Equal(t, people-fewHidden, lineCount(f.export(users[0], second, accept).Succeeded()))
		withoutField := f.export(users[1], second, accept).Succeeded()
		require.Equal(t, people, lineCount(withoutField))
		require.NotContains(t, withoutField.Stdout, "secret")
	})
}

func TestTheInputRefusesAHiddenFieldOnlyIfItIsWanted(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		index := f.index("people", "p")
		input := "input: {elasticsearch: {urls: ['" + f.user(f.hidingField(index)).URL + "'], index: " + index
		rig.RunPipeline(t, input+"}}").Failed(index, "allow_partial_source")
		rig.RunPipeline(t, input+", fields: [ssn]}}").Failed(index, "allow_partial_source")
		require.Equal(t, people, lineCount(rig.RunPipeline(t, input+", fields: [n]}}").Succeeded()))
	})
}

func TestSQLAndSchemaShowTheUsersOwnView(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		index := f.CreateIndex("people", definition)
		f.Load(index, peopleOf("p")...)
		user := f.user(rig.Grant{Name: index, Privileges: f.full(), Query: mostShown, Hidden: "ssn"})
		require.Contains(t, rig.Run(t, "sql", user.URL, `SELECT COUNT(*) FROM "`+index+`"`).Succeeded().Stdout, "95")
		rows := rig.Run(t, "sql", user.URL, `SELECT * FROM "`+index+`"`).Succeeded().Stdout
		require.Contains(t, rows, "99")
		require.NotContains(t, rows, "secret")
		require.NotContains(t, rig.Run(t, "schema", user.IndexURL(index)).Succeeded().Stdout, "ssn")
	})
}

func TestWhatIsHiddenFromAnAPIKeyIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, elasticsearch)
	index := f.index("people", "p")
	owner := func(grant rig.Grant) *rig.Server {
		return f.NewUser(rig.Role{Cluster: []string{"monitor", "manage_own_api_key"}, Indices: []rig.Grant{grant}})
	}
	restricted, whole := owner(f.hidingField(index)), f.role(on(index, f.full()))
	export := func(key string) rig.Result {
		return rig.Run(t, "copy", f.WithoutCredentials().IndexURL(index), "-", "--source-api-key", key, "--source-flavor", "elasticsearch")
	}
	export(f.NewAPIKey(f.role(f.hidingDocuments(index)))).Failed(index, "some of its documents")
	export(f.NewAPIKey(f.role(f.hidingField(index)))).Failed(index, "some of its fields")
	export(restricted.NewAPIKey()).Failed(index, "some of its fields")
	export(restricted.NewAPIKey(whole)).Failed(index, "some of its fields")
	// Without the cluster's monitor, only the key's own roles can tell.
	export(f.NewAPIKey(rig.Role{Indices: []rig.Grant{f.hidingField(index)}})).Failed(index, "some of its fields")
	require.Equal(t, people, lineCount(export(f.NewAPIKey(whole)).Succeeded()))
}

func TestElasticsearchRolesTellOfHiddenFields(t *testing.T) {
	t.Parallel()
	f := newFixture(t, elasticsearch)
	index := f.CreateIndex("unmapped", `{"mappings":{"dynamic":false}}`)
	f.Load(index, peopleOf("p")...)
	alias := f.Name("alias")
	f.Must("PUT", "/"+index+"/_alias/"+alias, "")
	f.export(f.user(f.hidingField(f.Name("unm*"))), index).Failed(index, "some of its fields")
	f.export(f.user(f.hidingField(alias)), alias).Failed(index, "some of its fields")
	// Roles add up, so one that hides nothing shows all.
	both := f.export(f.user(f.hidingField(index), on(f.Name("unm*"), f.read)), index).Succeeded()
	require.Contains(t, both.Stdout, "secret-7")
}

func TestACheckpointIsBoundToItsView(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		index := f.index("people", "p")
		users := f.NewUsers(f.role(f.hidingDocuments(index)), f.role(f.hidingField(index)), f.role(on(index, f.full())))
		for i, user := range users[:2] {
			resume := []string{"--checkpoint", f.path("checkpoint"), accept}
			require.NotZero(t, lineCount(f.export(user, index, resume...).Succeeded()))
			f.export(f.Server, index, resume...).Failed(index, "does not fit", "security")
			f.export(users[1-i], index, resume...).Failed(index, "does not fit", "security")
			require.Zero(t, lineCount(f.export(user, index, resume...).Succeeded()))
		}
		// Those who see everything share one view.
		resume := []string{"--checkpoint", f.path("checkpoint"), accept}
		require.Equal(t, people, lineCount(f.export(users[2], index, resume...).Succeeded()))
		require.Zero(t, lineCount(f.export(f.Server, index, resume...).Succeeded()))
		f.export(users[0], index, resume...).Failed(index, "does not fit", "security")
	})
}

func TestAFollowerFailsOnceDocumentsAreHiddenFromIt(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		index := f.index("people", "p")
		user := f.user(on(index, f.full()))
		resume := []string{"--checkpoint", f.path("checkpoint")}
		follower := rig.Start(t, append([]string{"copy", user.IndexURL(index), "-", "--follow"}, resume...)...)
		follower.WaitUntil("the first pass", func() bool { return strings.Count(follower.Stdout(), "\n") == people })
		f.ChangeRole(user, f.role(f.hidingDocuments(index)))
		follower.Wait().Failed(index, "security hides some of its documents")
		f.Load(index, peopleOf("q")...)
		require.Equal(t, people, strings.Count(f.export(f.Server, index, resume...).Succeeded().Stdout, `"q`))
	})
}

func TestAHiddenFieldIsNoticedByAUserWhoMayOnlyRead(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		pattern, first, second := f.pair()
		f.Must("PUT", "/"+first+"/_mapping", `{"properties":{"blob":{"enabled":false},"number":{"type":"alias","path":"n"},`+
			`"parts":{"type":"nested","properties":{"at":{"type":"geo_point"},"raw":{"type":"binary"},"off":{"type":"keyword","index":false,"doc_values":false}}}}}`)
		user := f.user(on(first, f.read), rig.Grant{Name: second, Privileges: f.read, Hidden: "ssn"})
		require.Equal(t, people, lineCount(f.export(user, first).Succeeded()))
		f.export(user, second).Failed(second, "some of its fields")
		f.export(user, pattern).Failed(second, "some of its fields")
	})
}
