package scan

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// Any text is a reply or an error, and any JSON object comes back as it went in.
func FuzzReply(f *testing.F) {
	for _, seed := range []string{`{"a":"\\\"}]","sort":[1]}`, "{\"a\":1/* } */}// x", "{\x00}\x00", `{a: it"s}`, `{"hits":{"hits":[{"_id":"\u00e9","_index":"i","_seq_no":1}]}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _ = parseReply(text, 1)
		page, err := parseReply(fmt.Appendf(nil, `{"hits":{"hits":[{"_index":"i","_id":"1","_source":%s,"sort":[0]}]}}`, text), 1)
		var object json.RawMessage
		if json.Unmarshal(text, &object) == nil && object[0] == '{' {
			require.NoError(t, err)
			require.Equal(t, string(object), string(page.hits[0].Source))
		}
	})
}

func FuzzQueryAndSort(f *testing.F) {
	f.Add([]byte(`{"query":{"match":{"a":1}}}`))
	f.Add([]byte(`[{"a":"desc"},"_score"]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if query, err := parseQuery(text); err == nil && query != nil {
			require.True(t, json.Valid(query))
		}
		keys, _ := parseSort(text)
		for _, key := range keys {
			require.True(t, json.Valid(key))
		}
	})
}
