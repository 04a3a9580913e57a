package write_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestARerunRemovesWhatAKillAfterARolloverDoubled(t *testing.T) {
	f := newFixture(t)
	f.index = f.Name("stream")
	f.Must("PUT", "/_index_template/"+f.index, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{},"template":%s}`, f.index, rig.Shards(1)))
	f.Must("PUT", "/_data_stream/"+f.index, "")
	load := f.pipeline(`{"@timestamp":"2024-01-01","id":"x"}`, f.output(idField))
	load.Run(t).Succeeded()

	var gate rig.Gate
	f.proxy.Use(rig.When(rig.IsBulk, rig.First(1, func(r *rig.Request) *rig.Reply {
		f.Do("POST", "/"+f.index+"/_rollover", "")
		return gate.HoldReply(r)
	})))
	killed := load.Start(t)
	killed.WaitUntil("the second copy", func() bool { return f.Count(f.index) == 2 })
	killed.Kill()
	gate.Open()

	load.Run(t).Succeeded()
	require.Equal(t, 1, f.Count(f.index))
}
