package write_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// flakyHook is a stock output that fails its first request.
func flakyHook(t *testing.T) string {
	var calls atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(hook.Close)
	return fmt.Sprintf("{http_client: {url: %q, retries: 0}}", hook.URL)
}

func TestAnotherOutputsFailureWritesNothingTwice(t *testing.T) {
	const twins = `{"parts":[{},{}]}` + "\n" + `{"parts":[{}]}` + "\n"
	const split = "\npipeline: {processors: [mapping: root = this.parts, unarchive: {format: json_array}]}"
	t.Run("in a fallback", func(t *testing.T) {
		f := newFixture(t)
		f.run(twins+`{"parts":[`+badTag+`]}`, fmt.Sprintf("{fallback: [%s, %s]}", f.output(), flakyHook(t))+split).Succeeded()
		require.Equal(t, 3, f.Count(f.index))
		require.Len(t, f.proxy.Items(), 4)
	})
	t.Run("through a mapping that differs each time", func(t *testing.T) {
		f := newFixture(t)
		outputs := fmt.Sprintf("{broker: {pattern: fan_out_sequential_fail_fast, outputs: [%s, %s]}}", f.output(), flakyHook(t))
		f.run(twins, outputs+"\npipeline: {processors: [mutation: root.seen = uuid_v4()]}").Succeeded()
		require.Equal(t, 2, f.Count(f.index))
	})
	t.Run("beside it", func(t *testing.T) {
		f, path := newFixture(t), filepath.Join(t.TempDir(), "copy.jsonl")
		outputs := fmt.Sprintf("%s, {document_file: {path: %q}}, %s", f.output(), path, flakyHook(t))
		f.run(twins, "{broker: {pattern: fan_out_fail_fast, outputs: ["+outputs+"]}}"+split).Succeeded()
		require.Equal(t, 3, f.Count(f.index))
		require.Equal(t, strings.Repeat("{}\n", 3), rig.ReadFile(t, path))
	})
}

func TestAWrapperThatRetriesHidesNoRejection(t *testing.T) {
	for _, wrap := range []string{
		"{retry: {max_retries: 2, output: %s}}", "{retry: {output: %s}}",
		"{broker: {outputs: [%s], batching: {count: 2}}}", "{broker: {pattern: fan_out, outputs: [%s]}}",
	} {
		t.Run(wrap, func(t *testing.T) {
			f := newFixture(t)
			rejects := fmt.Sprintf("{document_file: {path: %q, format: rejects}}", f.deadLetters)
			f.run("{}\n"+badTag+"\n{}", fmt.Sprintf("{fallback: ["+wrap+", %s]}", f.output(), rejects)).Succeeded()
			require.Equal(t, 2, f.Count(f.index))
			require.Len(t, f.rejected("reason"), 1)
			require.Contains(t, f.rejected("reason")[0], "parsing_exception")
		})
	}
}

func TestARejectionThatDropOnDoesNotMatchEndsTheRun(t *testing.T) {
	f := newFixture(t)
	dropping := func(pattern string) rig.Command {
		return f.generate(1, "root = "+badTag, fmt.Sprintf("{drop_on: {error_patterns: [%s], output: %s}}", pattern, f.output()))
	}
	dropping("parsing_exception").Run(t).Succeeded()
	dropping("version_conflict").Run(t).Failed("no fallback output took it")
}
