package eventlog

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzConnectionString(f *testing.F) {
	f.Add("p", "", "host:2113,other?tls=false")
	f.Add("?a=", "/#", "host")
	f.Fuzz(func(t *testing.T, before, after, rest string) {
		const password = "Zq7Xk2"
		if text := before + after + rest; strings.Contains(text, password) || strings.Contains(strings.ToLower(text), "file") {
			t.Skip("it would name the password elsewhere, or a file to read")
		}
		_, _ = ParseStart(before, rest)
		c, err := ParseConnection("esdb://me:" + before + password + after + "@" + rest)
		if err != nil {
			require.NotContains(t, err.Error(), password)
		} else {
			require.NotContains(t, c.String()+c.Address(nil), password)
		}
	})
}

func FuzzEveryFormOfAnEventIsJSON(f *testing.F) {
	f.Add("{\"a\":\n[1]}", `{"b":{"c":null}}`, "[metadata.b]")
	f.Add("\xff", "null", "")
	f.Fuzz(func(t *testing.T, data, metadata, reason string) {
		document, _ := sample(data, metadata).Document()
		for forms := 1; document != nil; forms++ {
			require.True(t, json.Valid(document) && utf8.Valid(document), "%q", document)
			require.LessOrEqual(t, forms, 3)
			document = Simplify(document, reason)
		}
	})
}
