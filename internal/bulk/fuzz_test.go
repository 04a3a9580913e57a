package bulk

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// No id, routing or option can break out of its action line.
func FuzzActionLine(f *testing.F) {
	f.Add("\"}}\n<", "é\u2028", `{"pipeline":"p","version":1,"version_type":"external","dynamic_templates":{"a":`+"\n"+`"b"}}`)
	f.Fuzz(func(t *testing.T, id, routing, text string) {
		options, err := ParseOptions(text)
		if err != nil || !utf8.ValidString(id+" "+routing) {
			return
		}
		op := Op{Action: Index, Index: "i", ID: id, Routing: routing, Options: &options}
		line := op.appendActionLine(nil, shared{})
		require.Equal(t, len(line)-1, bytes.IndexByte(line, '\n'))
		var parsed map[string]map[string]any
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&parsed))
		if id != "" {
			require.Equal(t, id, parsed["index"]["_id"])
		}
	})
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"items":[{"index":{"status":201}},{"create":{"status":409,"error":{"type":"t","caused_by":{"reason":"r"}}}}]}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if answers, err := readItems(reply, 2); err == nil {
			require.Len(t, answers, 2)
			require.NotZero(t, answers[0].status)
			require.NotZero(t, answers[1].status)
		}
	})
}
