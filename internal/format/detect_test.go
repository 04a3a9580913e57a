package format

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASavedReplyIsNotADocument(t *testing.T) {
	const hit = `{"_index":"a","_id":"1","found":true,"_source":{}}`
	for _, reply := range []string{
		"{\n \"took\" : 1,\n \"hits\" : {\n  \"hits\" : [" + hit + "]\n }\n}",
		`{"took":1,"hits":{"hits":[]}}`,
		`{"hits":{"hits":[` + hit + `]}}`,
		`{"took":1,"responses":[{"hits":{"hits":[` + hit + `]}}]}`,
		`{"docs":[` + hit + `]}`,
	} {
		path := writeFile(t, "r.json", reply)
		require.ErrorContains(t, readPaths(Auto, path).err, "r.json is a saved search reply")
		require.Len(t, readPaths(JSON, path).records, 1)
	}
	require.Equal(t, "1", readText(t, "get.json", hit).records[0].ID)
	for _, document := range []string{`{"took":1,"hits":3}`, `{"player":"a","hits":{"hits":[1]}}`, `{"docs":[{"found":true}]}`} {
		require.Equal(t, []string{document}, readText(t, "in", document).bodies())
	}
}
