package adapter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestBloblangSeesTheSameThroughAView(t *testing.T) {
	terms := rapid.SampledFrom([]string{
		`this.a`, `this.a.b`, `this."a.b"`, `this."a b".a`, `this."@this"`, `this.0`, `this."\u0062"`, `b`, `b.a`, `this.a.or(b)`,
		`this`, `this.keys().sort()`, `this.get("b")`, `this.(a | b)`, `(this).length()`, "this.\n b", `this.exists("#")`,
		`json()`, `json("b")`, `content().string()`, `this.a.map_each(this)`, `this.a.from(0)`, `"\"" + this."*".string()`,
		`match { this.a == 0 => this.b, _ => this."#" }`, `match { {"a": true} => "whole", _ => this.a }`,
	})
	pruned := 0
	rapid.Check(t, func(t *rapid.T) {
		body := []byte(jsonObject(1).Draw(t, "doc"))
		source := "[" + strings.Join(rapid.SliceOfN(terms, 1, 3).Draw(t, "terms"), ", ") + "]"
		expression, err := service.NewInterpolatedString("${! " + source + " }")
		require.NoError(t, err)
		view := ViewFor(source)
		if view != nil && view.keys != nil {
			pruned++
		}
		want, wantErr := expression.TryString(service.NewMessage(body))
		got, gotErr := expression.TryString(view.Of(service.MessageBatch{service.NewMessage(body)})[0])
		require.Equal(t, want, got)
		require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(gotErr))
	})
	require.Greater(t, pruned, 10)
}

func TestAMatchSeesTheWholeDocument(t *testing.T) {
	got, err := evaluate(t, `${! match { {"a": true} => "equal", _ => this.a } }`, service.NewMessage([]byte(`{"a":true,"b":null}`)))
	require.NoError(t, err)
	require.Equal(t, "true", got)
}

func TestAViewDecodesOnlyWhatIsNamed(t *testing.T) {
	msg := service.NewMessage([]byte(`{"@timestamp":"2026-01-31","text":"long","user":{"id":"u"}}`))
	fields := ViewFor(`this."@timestamp".ts_format("2006") + this.user.id`).Decode(msg)
	require.Equal(t, map[string]any{"@timestamp": "2026-01-31", "user": map[string]any{"id": "u"}}, fields)
}
