package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestARowTellsWhichObjectOfAnArrayHasAValue(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	index := server.CreateIndex("orders", "")
	server.Load(index,
		rig.Doc{ID: "1", Source: `{"x":[{"a":1},{"a":2,"b":3}]}`},
		rig.Doc{ID: "2", Source: `{"x":[{"a":1,"b":3},{"a":2}]}`},
		rig.Doc{ID: "3", Source: `{"x":[{"y":[{"c":1},{"c":2}]},null,{"y":[{"c":3}]}]}`})
	out := filepath.Join(t.TempDir(), "out.csv")
	rig.Run(t, "copy", server.IndexURL(index), out).Succeeded()
	require.ElementsMatch(t, []string{
		"x.a,x.b,x.y.c",
		`"[1,2]","[null,3]",`,
		`"[1,2]","[3,null]",`,
		`,,"[[1,2],null,[3]]"`,
	}, strings.Fields(rig.ReadFile(t, out)))
}

func TestAppendingAfterAKill(t *testing.T) {
	t.Parallel()
	const own, row = "k,n\na,1", `{"k":"b","n":12345}` + "\n"
	for name, c := range map[string]struct{ left, want string }{
		"a torn row goes":           {own + "\nb,123", own + "\nb,12345\n"},
		"a line from before stays":  {own, own + "\nb,12345\n"},
		"a line from after stays":   {own + "\nb,12345\nc,7", own + "\nb,12345\nc,7\nb,12345\n"},
		"a line in its place stays": {own + "\nc,7", own + "\nc,7\nb,12345\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := rig.WriteFile(t, "out.csv", own)
			process, stdin := typing(t, convert(t, "-", to(out, "mode: append")))
			say(t, stdin, row)
			process.WaitUntil("the row is written", func() bool { return rig.ReadFile(t, out) == own+"\nb,12345\n" })
			process.Kill()
			// No test can aim a kill at the middle of a write, so the file is given the end that it would leave.
			require.NoError(t, os.WriteFile(out, []byte(c.left), 0o600))

			convert(t, rig.WriteFile(t, "in.jsonl", row), to(out, "mode: append")).Run(t).Succeeded()
			require.Equal(t, c.want, rig.ReadFile(t, out))
			require.NotContains(t, fmt.Sprint(filesIn(t, filepath.Dir(out))), ".writing")
		})
	}
}
