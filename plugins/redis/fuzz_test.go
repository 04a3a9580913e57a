package redis

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzFlatten(f *testing.F) {
	f.Add([]byte(`{"a":{"b":[1,{},null]},"a.c":"\u00e9"}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		fields, err := flatten([]any{"hset", "key"}, document)
		if err != nil {
			return
		}
		require.Zero(t, len(fields.args)%2)
		require.Greater(t, len(fields.args), 2)
	})
}
