package sql

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func hasScript(r *rig.Request) bool { return bytes.Contains(r.Body, []byte("script_score")) }

// mixedArrays holds strings past ignore_above that the index shows no sign of.
func mixedArrays(t *testing.T, mappings string) table {
	t.Parallel()
	wordless, cutInNeedle := strings.Repeat("!", 300), strings.Repeat("z", 252)+"Needle"
	return newTable(t, mappings,
		`{"o":{"s":"b"}}`,
		`{"o":{"s":["m","`+wordless+`"]}}`,
		`{"o":[{"s":"n"},{"s":"`+cutInNeedle+`"}]}`,
		`{"o":{"s":["o","Error: /var/log `+wordless+`"]}}`,
		`{"o":{"s":["c","error"]}}`)
}

func findsLongStrings(tb table) {
	tb.finds("4", "WHERE o.s LIKE 'Error: /var/%'")
	tb.finds("3", "WHERE o.s LIKE '%Needle%'")
	tb.finds("1 3 5", "WHERE o.s NOT LIKE '%!'")
	tb.finds("2 3", "WHERE o.s > 'y' OR o.s BETWEEN '!' AND '#'")
	tb.finds("2 4 1", "ORDER BY o.s LIMIT 3")
	tb.finds("3 4", "ORDER BY o.s DESC LIMIT 2")
	tb.prints(`{"count":2}`, "SELECT COUNT(*) FROM TABLE WHERE o.s < 'a'")
	tb.prints(`{"_id":"3"}`, "SELECT _id FROM TABLE WHERE o.s > 'y' LIMIT 1")
}

func TestLongStringsBesideShortOnes(t *testing.T) {
	for name, mappings := range map[string]string{
		"dynamic": `{}`,
		"keyword": `{"properties":{"o":{"properties":{"s":{"type":"keyword","ignore_above":9}}}}}`,
		"nested":  `{"properties":{"o":{"type":"nested"}}}`,
	} {
		t.Run(name, func(t *testing.T) { findsLongStrings(mixedArrays(t, mappings)) })
	}
}

func TestLongStringsOnAServerThatRunsNoScripts(t *testing.T) {
	rig.NewServer(t).NeedsOpenSearch("the look for long strings outside nested objects")
	tb := mixedArrays(t, `{}`)
	refusal := `{"error":{"type":"illegal_argument_exception","reason":"cannot execute [inline] scripts"},"status":400}`
	tb.url = rig.NewProxy(t, tb.server.URL, rig.When(hasScript, rig.Answer(400, refusal))).URL
	findsLongStrings(tb)
	tb.run("SELECT _id FROM TABLE ORDER BY o.s").Succeeded("More rows are fetched", "cannot execute [inline] scripts")
}

func TestLongStringsUnderDottedKeys(t *testing.T) {
	t.Parallel()
	tb := newTable(t, `{}`, `{"o":{"s":"b"}}`, fmt.Sprintf(`{"o":{"s":"a"},"o.s":%q}`, strings.Repeat("z", 300)))
	tb.finds("2", "WHERE o.s > 'c'")
}

func TestMoreLongStringsThanAQueryLists(t *testing.T) {
	t.Parallel()
	mixed := fmt.Sprintf(`{"s":["a",%q]}`, strings.Repeat("z", 300))
	newTable(t, `{}`, slices.Repeat([]string{mixed}, 1100)...).prints(`{"count":1100}`, "SELECT COUNT(*) FROM TABLE WHERE s > 'b'")
}

func TestSourcesAreLookedIntoOnlyWhereThatMatters(t *testing.T) {
	tb := mixedArrays(t, `{}`)
	proxy := rig.NewProxy(t, tb.server.URL)
	tb.url = proxy.URL
	tb.finds("2 5", "WHERE o.s IN ('m', 'c') AND o.s <> 'b' AND o.s IS NOT NULL")
	tb.prints(`{"_id":"4"}`, "SELECT _id FROM TABLE WHERE o.s BETWEEN 'o' AND 'p' LIMIT 1")
	require.Empty(t, proxy.Requests(hasScript))
}
