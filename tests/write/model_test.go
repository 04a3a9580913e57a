package write_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

type document = map[string]int

// randomOperations returns operations as lines, the documents that a plain
// map ends with, and the number of operations that must be rejected.
func randomOperations(random *rand.Rand, count, ids int, actions []string) (lines string, model map[string]document, rejected int) {
	var text strings.Builder
	model = map[string]document{}
	for n := range count {
		id, action := fmt.Sprint("d", random.IntN(ids)), actions[random.IntN(len(actions))]
		field := fmt.Sprint("f", random.IntN(4))
		doc, body := document{field: n}, fmt.Sprintf(`{%q:%d}`, field, n)
		stored, exists := model[id]
		switch {
		case action == "delete":
			delete(model, id)
		case action == "create" && exists, action == "update" && !exists:
			rejected++
		case action == "index" || !exists:
			model[id] = doc
		default:
			maps.Copy(stored, doc)
		}
		if action == "update" {
			body = `{"doc":` + body + `}`
		}
		fmt.Fprintf(&text, "{\"id\":%q,\"action\":%q,\"body\":%s}\n", id, action, body)
	}
	return text.String(), model, rejected
}

func randomFaults(random *rand.Rand) []rig.Rule {
	var mu sync.Mutex
	draw := func(n int) int {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(n)
	}
	faults := []rig.Rule{rig.DropReply, rig.CutReply, rig.DropRequest, rig.Status(429), rig.Delay(15 * time.Millisecond)}
	return []rig.Rule{
		rig.When(isWrite, func(r *rig.Request) *rig.Reply {
			if choice := draw(4 * len(faults)); choice < len(faults) {
				return faults[choice](r)
			}
			return nil
		}),
		rig.RejectItems(func(rig.Item) int { return map[int]int{0: 429, 1: 503}[draw(20)] }),
	}
}

func TestRandomOperationsUnderRandomFaultsEndAsAMapWould(t *testing.T) {
	t.Parallel()
	all := []string{"index", "create", "update", "upsert", "upsert", "delete"}
	for seed, c := range []struct {
		count, ids int
		actions    []string
		fields     string
	}{
		{300, 5, all, "api: bulk"},
		{300, 40, all, "batching: {count: 9}"},
		{120, 5, all, "api: single"},
		{600, 3, []string{"index", "upsert", "upsert", "upsert", "delete"}, "api: bulk"},
		{400, 2, []string{"upsert", "update", "update", "update", "delete"}, "max_request_size: 4KB"},
	} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			lines, model, rejected := randomOperations(random, c.count, c.ids, c.actions)
			f := newFixture(t, randomFaults(random)...)
			output := fmt.Sprintf(`{fallback: [%s, {stdout: {}}]}
pipeline: {processors: [{mapping: 'meta _id = this.id

meta _action = this.action

root = this.body'}]}`, f.output(c.fields))
			result := f.run(lines, output).Succeeded()

			stored := map[string]document{}
			for id, source := range f.Sources(f.index) {
				var doc document
				require.NoError(t, json.Unmarshal([]byte(source), &doc))
				stored[id] = doc
			}
			require.Equal(t, model, stored)
			require.Equal(t, rejected, strings.Count(result.Stdout, "\n"))
		})
	}
}
