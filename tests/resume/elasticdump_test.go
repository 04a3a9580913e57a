package resume_test

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/tools"
)

func TestDumpsAreElasticdumps(t *testing.T) {
	j, server := newJob(t), rig.NewServer(t)
	command, err := tools.Elasticdump(t.Context())
	require.NoError(t, err)
	elasticdump := func(input, output string) {
		args := slices.Concat(command[1:], []string{"--input=" + input, "--output=" + output, "--throttleInterval=0"})
		log, err := exec.CommandContext(t.Context(), command[0], args...).CombinedOutput()
		require.NoError(t, err, "%s", log)
	}
	docs := rig.Numbered(20)
	for i := range 10 {
		docs[i].Routing = "customer " + docs[i%3].ID
	}
	source := server.CreateIndex("source", rig.Shards(3))
	server.Load(source, docs...)
	requireCopy := func(index string) {
		t.Helper()
		got := server.All(index)
		for i := range got {
			got[i].Index = ""
		}
		require.ElementsMatch(t, docs, got)
	}

	byThem := server.CreateIndex("by-them", rig.Shards(2))
	j.copy(server.IndexURL(source), j.path("ours.json")).Run(t).Succeeded()
	elasticdump(j.path("ours.json"), server.IndexURL(byThem))
	requireCopy(byThem)

	byUs := server.CreateIndex("by-us", rig.Shards(2))
	elasticdump(server.IndexURL(source), j.path("theirs.json"))
	rig.Run(t, "copy", j.path("theirs.json"), server.IndexURL(byUs)).Succeeded()
	requireCopy(byUs)
}
