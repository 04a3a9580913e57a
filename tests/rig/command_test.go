package rig_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestRunsAreObserved(t *testing.T) {
	t.Parallel()
	echo := rig.Pipeline(t, `
input: {stdin: {}}
pipeline: {processors: [{mapping: 'root = content().string() + env("SUFFIX") + env("ESFERRY_TEST_URL").or("")'}]}
output: {stdout: {}}
`)
	echo.Stdin, echo.Env = strings.NewReader("in\n"), []string{"SUFFIX=side"}
	require.Equal(t, "inside\n", echo.Run(t).Succeeded().Stdout)

	rig.Run(t, "run", "absent.yaml").Failed("absent.yaml")

	process := rig.Pipeline(t, `
input: {generate: {interval: 10ms, mapping: 'root = {}'}}
pipeline: {processors: [{log: {level: ERROR, message: alive}}]}
output: {drop: {}}
`).Start(t)
	process.WaitForStderr("alive")
	result := process.Kill()
	require.Equal(t, -1, result.Code)
}

// complaints takes the place of a test that is meant to fail.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Fatalf(format string, args ...any) { c.text = fmt.Sprintf(format, args...) }

func TestARunThatPassesItsMemoryIsKilled(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows a running process's peak")
	}
	endless := rig.Pipeline(t, "input: {generate: {mapping: 'root = {}'}}\noutput: {drop: {}}")
	endless.MaxMemory = 1 << 20
	test := &complaints{TB: t}
	require.Equal(t, -1, endless.Run(test).Code)
	require.Contains(t, test.text, "took more than 1 MiB")
}
