package adapter_test

import (
	"path/filepath"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/adapter"
)

func readCheckpoint(t *testing.T, res *service.Resources, yaml string) (adapter.CheckpointConfig, error) {
	conf, err := service.NewConfigSpec().Field(adapter.CheckpointField()).ParseYAML(yaml, nil)
	require.NoError(t, err)
	return adapter.ReadCheckpoint(conf, res)
}

func TestCheckpointLastsInAFileAndInACache(t *testing.T) {
	res := service.MockResources(service.MockResourcesOptAddCache("kept"))
	source := map[string]string{"input": "test"}
	for _, place := range []string{"cache: kept, key: job", "file: " + filepath.Join(t.TempDir(), "job")} {
		config, err := readCheckpoint(t, res, "checkpoint: {"+place+"}")
		require.NoError(t, err)
		for run := range 2 {
			c, err := adapter.OpenCheckpoint[int](t.Context(), config, source)
			require.NoError(t, err)
			start, found := c.Start()
			assert.Equal(t, run == 1, found)
			assert.Equal(t, run*7, start)
			c.Move(7)
			require.NoError(t, adapter.CloseCheckpoint(c))
		}
		config, err = readCheckpoint(t, res, "checkpoint: {target: other, "+place+"}")
		require.NoError(t, err)
		_, err = adapter.OpenCheckpoint[int](t.Context(), config, source)
		assert.ErrorContains(t, err, "another target")
	}
}

func TestCheckpointField(t *testing.T) {
	res := service.MockResources(service.MockResourcesOptAddCache("kept"))
	for yaml, want := range map[string]string{
		"checkpoint: {file: a, cache: kept, key: b}": "not both",
		"checkpoint: {cache: kept}":                  "go together",
		"checkpoint: {cache: kpet, key: b}":          `no cache with the label "kpet"`,
	} {
		_, err := readCheckpoint(t, res, yaml)
		assert.ErrorContains(t, err, want)
	}
	for _, yaml := range []string{"{}", `checkpoint: {file: ""}`} {
		config, err := readCheckpoint(t, res, yaml)
		require.NoError(t, err)
		assert.False(t, config.Enabled())
	}
}
