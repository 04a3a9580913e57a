package security

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

func TestAPatternWithAnIndexThatMayNotBeReadIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, elasticsearch)
	pattern, first, second := f.pair()
	user := f.user(on(first, f.full()))
	f.export(user, pattern).Failed("privilege read on "+second, accept)
	require.Equal(t, people, lineCount(f.export(user, pattern, accept).Succeeded()))
	require.Equal(t, people, lineCount(f.export(user, f.Name("a-1*")).Succeeded()), "this pattern matches nothing else")
	require.Contains(t, rig.Run(t, "sql", user.URL, `SELECT COUNT(*) FROM "`+pattern+`"`).Succeeded().Stdout, fmt.Sprint(people))

	// Without the cluster's monitor the other indices cannot be listed, but the role shows its limit.
	flavor := []string{"--source-flavor", "elasticsearch"}
	f.export(f.NewUser(rig.Role{Indices: []rig.Grant{on(first, f.full())}}), pattern, flavor...).Failed("privilege read on "+pattern, accept)
	whole := f.NewUser(rig.Role{Indices: []rig.Grant{on(pattern, f.full())}})
	require.Equal(t, 2*people, lineCount(f.export(whole, pattern, flavor...).Succeeded()))
}

func TestAShardListOfSomeIndicesDoesNotPassForWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		pattern, first, second := f.pair()
		user := f.user(on(pattern, f.read, f.maintenance, f.monitor), on(first, f.metadata))
		for _, expression := range []string{pattern, second} {
			for _, flags := range [][]string{nil, {accept}} {
				f.export(user, expression, append(flags, "--checkpoint", f.path("checkpoint"))...).Failed(strings.TrimSuffix(expression, "*"), f.metadata[0])
			}
		}
		require.Equal(t, 2*people, lineCount(f.export(user, pattern, accept, "--batch-size", "30").Succeeded()))
	})
}

func TestAFollowerFailsOnANewIndexThatItMayNotMonitor(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		pattern, first := f.Name("a-*"), f.index("a-1", "one")
		user := f.user(on(pattern, f.read, f.maintenance, f.metadata), on(first, f.monitor))
		follower := rig.Start(t, "copy", user.IndexURL(pattern), "-", "--follow")
		follower.WaitUntil("the first index", func() bool { return strings.Count(follower.Stdout(), "\n") == people })
		second := f.index("a-2", "two")
		follower.Wait().Failed(f.monitor[0])
		f.export(user, pattern, "--checkpoint", f.path("checkpoint")).Failed(f.monitor[0])
		require.Equal(t, people, lineCount(f.export(user, second).Succeeded()))
	})
}

func TestARefreshOfSomeIndicesDoesNotPassForWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		pattern, first, second := f.pair()
		users := f.NewUsers(
			f.role(on(pattern, f.read, f.metadata, f.monitor), on(first, f.maintenance)),
			f.role(on(pattern, f.read, f.metadata), on(first, f.maintenance)),
		)
		f.writeUnrefreshed(first)
		require.Equal(t, 2*people+1, lineCount(f.export(users[0], pattern).Succeeded()), "the statistics show that the other has no write pending")
		f.writeUnrefreshed(second)
		lack := f.maintenance[0] + " on " + second
		for _, user := range users {
			require.Empty(t, f.export(user, pattern).Failed(lack).Stdout)
		}
		f.export(users[0], pattern, "--checkpoint", f.path("checkpoint")).Failed(lack)
		require.Equal(t, 2*people+1, lineCount(f.export(users[1], pattern, accept).Succeeded(lack)))
	})
}

func TestAUserWhoMayNotRefreshWaitsForTheIndexToDoIt(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		index := f.CreateIndex("people", "")
		user := f.user(on(index, f.read, f.metadata, f.monitor))
		f.Load(index, peopleOf("p")...)
		f.writeUnrefreshed(index)
		require.Equal(t, people+1, lineCount(f.export(user, index).Succeeded()))
	})
}

func TestMappingsOfSomeIndicesDoNotPassForAll(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		pattern, first, second := f.pair()
		user := f.user(on(pattern, f.read, f.maintenance, f.monitor), on(first, f.metadata))
		dump := f.path("dump.jsonl")
		rig.Run(t, "copy", user.IndexURL(pattern), dump).Failed(f.metadata[0], "on "+second)

		rig.Run(t, "sql", user.URL, `SELECT COUNT(*) FROM "`+pattern+`" WHERE n = 7`).Failed(f.metadata[0])

		dump = f.path("dump.jsonl")
		rig.Run(t, "copy", user.IndexURL(pattern), dump, accept).Succeeded()
		manifest := rig.Reply{Body: []byte(rig.ReadFile(t, dump+".meta.json"))}
		require.True(t, manifest.Get(`indices.#(name=="`+first+`").mappings`).Exists())
		require.True(t, manifest.Get(`indices.#(name=="`+second+`").unknown`).Bool())

		pruned := f.CreateIndex("a-3", `{"mappings":{"_source":{"excludes":["ssn"]}}}`)
		f.export(user, pattern).Failed(pruned, "leaves ssn out of _source")
		f.export(f.user(on(pruned, f.read)), pruned).Failed(pruned, "leaves ssn out of _source")
	})
}

func TestAClosedIndexIsNoticedByAUserWhoMayOnlyRead(t *testing.T) {
	onBoth(t, func(_ *testing.T, f fixture) {
		pattern, first, second := f.pair()
		f.Must("POST", "/"+second+"/_close", "")
		for _, user := range f.NewUsers(f.role(on(pattern, f.read)), f.role(on(pattern, f.read), on(first, f.full()))) {
			f.export(user, pattern).Failed("closed indices", "-"+second)
		}
	})
}

func TestAUserWhoMayOnlyReadExports(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		pattern, first, _ := f.pair()
		alias := f.Name("most")
		f.Must("PUT", "/"+first+"/_alias/"+alias, `{"filter":`+mostShown+`}`)
		users := f.NewUsers(f.role(on(pattern, f.read)), f.role(on(alias, f.read)))
		require.Equal(t, 2*people, lineCount(f.export(users[0], pattern, "--batch-size", "30").Succeeded("could not be refreshed", "mapping")))
		require.Equal(t, people-fewHidden, lineCount(f.export(users[1], alias, "--batch-size", "30").Succeeded()))
	})
}

func TestAnIndexNamedOutrightIsReadOrTheRunFailsUnderDoNotFailOnForbidden(t *testing.T) {
	t.Parallel()
	cluster := rig.StartCluster(t, tools.Search{Kind: tools.OpenSearch3Secure, Nodes: 1})
	f := fixture{Server: cluster.Server, product: openSearch, t: t}
	pattern, first, second := f.pair()
	complete := f.index("complete", "one", "two")
	users := f.NewUsers(f.role(on(first, f.full())), rig.Role{Cluster: []string{"cluster:monitor/main"}, Indices: []rig.Grant{on(first, f.full())}})
	// The plugin's own indices, which nobody may read, do not make a pattern partial.
	require.Equal(t, 4*people, lineCount(f.export(f.user(on("*", f.full())), "*").Succeeded()))
	for _, setting := range []string{"do_not_fail_on_forbidden", "do_not_fail_on_forbidden_empty"} {
		f.Must("PATCH", "/_plugins/_security/api/securityconfig", `[{"op":"add","path":"/config/dynamic/`+setting+`","value":true}]`)
		for _, user := range users {
			require.True(t, user.Do("GET", "/"+first+","+second+"/_search", "").OK(), "the setting has taken effect")
			for _, expression := range []string{first + "," + second, second} {
				f.export(user, expression, accept).Failed("privilege read on " + second)
				f.export(user, expression, "--checkpoint", f.path("checkpoint")).Failed(second)
				rig.Run(t, "sql", user.URL, `SELECT COUNT(*) FROM "`+expression+`"`).Failed(second)
			}
			require.Equal(t, people, lineCount(f.export(user, first).Succeeded()))
		}
		f.export(users[0], pattern).Failed("privilege read on "+second, accept)
		f.export(users[1], pattern).Failed(pattern, accept)
		f.requireNoRepair(users[0].IndexURL(pattern), complete, second)
	}
}
