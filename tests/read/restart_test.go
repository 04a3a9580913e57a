package read_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// Until a node has the cluster's state, it answers some calls as if no index existed.
func TestANodeThatKnowsNoIndexYetIsWaitedFor(t *testing.T) {
	f := newFixture(t, 1, 60)
	target := f.CreateIndex("target", "")
	restarting := func(api string, after int) []rig.Rule {
		return []rig.Rule{
			rig.When(rig.Endpoint(api), rig.Nth(after+1, rig.Status(503))),
			rig.When(rig.Endpoint(api), rig.Nth(after+1, rig.Status(404))),
		}
	}
	f.proxy.Use(restarting("_refresh", 0)...)
	f.requireAll(f.read())

	// The first look at the target finds it, and the last meets the restart.
	f.proxy.Use(restarting("_settings", 1)...)
	file := rig.WriteFile(t, "in.jsonl", rig.Lines(f.docs))
	rig.RunPipeline(t, "input: {document_file: {paths: ["+file+"]}}\noutput: {elasticsearch: {urls: ['"+f.proxy.URL+"'], index: "+target+"}}").Succeeded()
	require.Equal(t, len(f.docs), f.Count(target))
	require.GreaterOrEqual(t, len(f.proxy.Requests(rig.Endpoint("_settings"))), 4)
}
