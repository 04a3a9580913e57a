// Package security tests what esferry does for a user with limited privileges, on both products.
package security

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

// product is one kind of server, with its names for what a role may hold.
type product struct {
	name string
	kind tools.Kind

	cluster                              []string
	read, metadata, maintenance, monitor []string
	write, create                        []string
}

var (
	elasticsearch = product{
		name: "Elasticsearch", kind: tools.Elasticsearch8Secure,
		cluster: []string{"monitor"},
		read:    []string{"read"}, metadata: []string{"view_index_metadata"}, maintenance: []string{"maintenance"}, monitor: []string{"monitor"},
		write: []string{"write"}, create: []string{"create_index"},
	}
	openSearch = product{
		name: "OpenSearch", kind: tools.OpenSearch3Secure,
		cluster:     []string{"cluster_monitor", "cluster_composite_ops"},
		read:        []string{"read"},
		metadata:    []string{"indices:admin/get", "indices:admin/mappings/get", "indices:admin/shards/search_shards", "indices:monitor/settings/get"},
		maintenance: []string{"indices:admin/refresh*"}, monitor: []string{"indices:monitor/stats"},
		write: []string{"write"}, create: []string{"indices:admin/create"},
	}
)

// full is every privilege that a read can use.
func (p product) full() []string { return slices.Concat(p.read, p.metadata, p.maintenance, p.monitor) }

// fixture is a server as its administrator sees it.
type fixture struct {
	*rig.Server
	product
	t *testing.T
}

func newFixture(t *testing.T, p product) fixture {
	return fixture{Server: rig.Shared(t, p.kind), product: p, t: t}
}

// onBoth runs a test on each product.
func onBoth(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Parallel()
	for _, p := range []product{elasticsearch, openSearch} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, p))
		})
	}
}

func on(name string, privileges ...[]string) rig.Grant {
	return rig.Grant{Name: name, Privileges: slices.Concat(privileges...)}
}

func (f fixture) role(grants ...rig.Grant) rig.Role {
	return rig.Role{Cluster: f.cluster, Indices: grants}
}

func (f fixture) user(grants ...rig.Grant) *rig.Server { return f.NewUser(f.role(grants...)) }

const (
	people = 100
	// fewHidden is few enough for a repair to delete them without --max-deletes.
	fewHidden = 5
	mostShown = `{"range":{"n":{"gte":5}}}`
)

// peopleOf returns documents whose ids start with prefix.
func peopleOf(prefix string) []rig.Doc {
	docs := make([]rig.Doc, people)
	for i := range docs {
		docs[i] = rig.Doc{ID: fmt.Sprint(prefix, i), Source: fmt.Sprintf(`{"n":%d,"ssn":"secret-%d"}`, i, i)}
	}
	return docs
}

// index makes an index of people that only a request refreshes.
func (f fixture) index(hint string, prefixes ...string) string {
	name := f.CreateIndex(hint, `{"settings":{"number_of_shards":1,"number_of_replicas":0,"refresh_interval":"-1"}}`)
	for _, prefix := range prefixes {
		f.Load(name, peopleOf(prefix)...)
	}
	return name
}

// pair makes the indices a-1 and a-2, and returns them after their pattern.
func (f fixture) pair() (pattern, first, second string) {
	return f.Name("a-*"), f.index("a-1", "one"), f.index("a-2", "two")
}

// writeUnrefreshed adds a document that no search finds yet.
func (f fixture) writeUnrefreshed(index string) { f.Must("PUT", "/"+index+"/_doc/late", `{"n":1000}`) }

// export copies an expression to stdout.
func (f fixture) export(user *rig.Server, expression string, flags ...string) rig.Result {
	f.t.Helper()
	return rig.Run(f.t, slices.Concat([]string{"copy", user.IndexURL(expression), "-"}, flags)...)
}

func (f fixture) path(name string) string { return filepath.Join(f.t.TempDir(), name) }

func lineCount(result rig.Result) int { return strings.Count(result.Stdout, "\n") }
