package verify_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestARepairKeepsWhatTheSourcesAliasHides(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	alias, target := server.Name("large"), server.CreateIndex("target", "")
	source := server.CreateIndex("source", fmt.Sprintf(`{"aliases":{%q:{"filter":{"range":{"n":{"gt":3}}}}}}`, alias))
	small, large := rig.Doc{ID: "small", Source: `{"n":1}`}, rig.Doc{ID: "large", Source: `{"n":5}`}
	server.Load(source, small, large)
	server.Load(target, small, rig.Doc{ID: "gone", Source: `{"n":6}`})

	rig.Run(t, "verify", server.IndexURL(alias), server.IndexURL(target), "--repair", "--max-deletes", "9").Succeeded("missing 1, extra 1")
	require.Equal(t, rig.Sources([]rig.Doc{small, large}), server.Sources(target))
}

func TestAFilterThatMissesInTheTargetHidesNoCopy(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	alias, target := server.Name("acme"), server.CreateIndex("target", "")
	source := server.CreateIndex("source", fmt.Sprintf(
		`{"mappings":{"properties":{"tenant":{"type":"keyword"}}},"aliases":{%q:{"filter":{"term":{"tenant":"Acme"}}}}}`, alias))
	for _, index := range []string{source, target} {
		server.Load(index, rig.Doc{ID: "1", Source: `{"tenant":"Acme"}`})
	}
	rig.Run(t, "verify", server.IndexURL(alias), server.IndexURL(target)).Succeeded("equal: source 1, target 1")
}

func TestAFilteredAliasBesideAWholeIndexDeletesNothing(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	alias, whole, target := server.Name("large"), server.CreateIndex("whole", ""), server.CreateIndex("target", "")
	source := server.CreateIndex("source", fmt.Sprintf(`{"aliases":{%q:{"filter":{"range":{"n":{"gt":3}}}}}}`, alias))
	for _, index := range []string{source, target} {
		server.Load(index, rig.Doc{ID: "small", Source: `{"n":1}`})
	}

	rig.Run(t, "verify", server.IndexURL(alias+","+whole), server.IndexURL(target), "--repair", "--max-deletes", "9").Failed("filter")
	require.Equal(t, 1, server.Count(target))
}
