package write_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

const (
	paidOrder = `{"order_id":"A1","status":"paid"}`
	openOrder = `{"order_id":"A2","status":"open"}`
	orders    = paidOrder + "\n" + openOrder
)

// example runs a pipeline of config/ with lines as its file and as stdin.
func (f *fixture) example(name, lines string, env ...string) {
	rig.Command{
		Args:  []string{"run", rig.Path("config/" + name + ".yaml")},
		Env:   append([]string{"ESFERRY_URL=" + f.URL, "ESFERRY_INDEX=" + f.index, "ESFERRY_FILE=" + rig.WriteFile(f.t, "in.jsonl", lines)}, env...),
		Stdin: strings.NewReader(lines),
	}.Run(f.t).Succeeded()
}

func TestEveryExamplePassesLint(t *testing.T) {
	t.Parallel()
	examples, err := filepath.Glob(rig.Path("config/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	rig.Run(t, append([]string{"lint"}, examples...)...).Succeeded()
}

func TestExamplesOfEachOperation(t *testing.T) {
	f := newFixture(t)
	f.example("bulk", orders)
	f.requireStored(map[string]string{"A1": paidOrder, "A2": openOrder})

	dump := filepath.Join(t.TempDir(), "paid.jsonl")
	f.example("export", "", "ESFERRY_FILE="+dump)
	require.Equal(t, []string{paidOrder}, column(rig.ReadFile(t, dump), "_source"))

	f.example("delete", orders+"\n"+`{"order_id":"A3"}`)
	require.Zero(t, f.Count(f.index))

	f.example("single-document", openOrder)
	f.requireStored(map[string]string{"A2": openOrder})

	f.NeedsModule("painless")
	f.example("update", `{"order_id":"A1","amount":20}`+"\n"+`{"order_id":"A1","amount":5}`)
	f.requireStored(map[string]string{"A1": `{"paid":25}`, "A2": openOrder})
}

func TestExampleOfResultsToAWebhook(t *testing.T) {
	f, posts := newFixture(t), make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer webhook.Close()

	f.example("results-webhook", orders+"\n", "ESFERRY_WEBHOOK="+webhook.URL)
	require.Len(t, posts, 1)
	require.Equal(t, `[["A1","created"],["A2","created"]]`, gjson.Get(<-posts, "#.[id,result]").Raw)
}

func TestExampleOfDeadLetters(t *testing.T) {
	f := newFixture(t)
	f.example("dead-letters", `{"order_id":"A0","tag":{"a":1}}`+"\n"+orders, "ESFERRY_REJECTS="+f.deadLetters)
	require.Equal(t, 2, f.Count(f.index))
	require.Equal(t, []string{"A0"}, f.rejected("id"))
}
