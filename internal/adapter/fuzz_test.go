package adapter_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/adapter"
)

func FuzzLiteralTextStaysText(f *testing.F) {
	f.Add(`a${! this.b }${{!c}}$${!`)
	f.Fuzz(func(t *testing.T, literal string) {
		if !utf8.ValidString(literal) {
			return
		}
		text, err := adapter.ParseText("field", adapter.LiteralText(literal))
		require.NoError(t, err)
		value, err := text.For(service.MessageBatch{service.NewMessage(nil)}).At(0)
		require.NoError(t, err)
		require.Equal(t, literal, value)
	})
}

func FuzzRejection(f *testing.F) {
	f.Add(`a reason {"rejected":{}}`, ` {"rejected":`)
	f.Fuzz(func(t *testing.T, reason, id string) {
		rejection := &adapter.Rejection{Reason: reason, ID: strings.ToValidUTF8(id, "")}
		parsed, ok := adapter.ParseRejection(rejection.Error())
		require.True(t, ok)
		require.Equal(t, rejection, parsed)
	})
}
