package adapter

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
)

func evaluate(t require.TestingT, source string, msg *service.Message) (string, error) {
	text, err := ParseText("id", source)
	require.NoError(t, err)
	return text.For(service.MessageBatch{msg}).At(0)
}

func TestAMissingValueFailsTheMessage(t *testing.T) {
	msg := service.NewMessage([]byte(`{"a":null,"word":"null"}`))
	for _, source := range []string{
		`${! this.a }`, `x-${! this.b }-y`, `${! @key }`, `${! meta("key") }`, `${! json("b.c") }`,
		`${! if this.word == "" { 1 } }`, `${! this.b | this.c }`, `${! deleted() }`, `${! this.b.uppercase() }`,
		`${! this.b.string() }`, `${! "n-" + this.a.string() }`, `${! "%v-%s".format(this.word, this.b) }`,
	} {
		_, err := evaluate(t, source, msg)
		require.ErrorContains(t, err, "id: ${!", source)
	}
}

func TestTextIsAsInBenthos(t *testing.T) {
	msg := service.NewMessage([]byte(`{"word":"null","n":9007199254740993,"a b":{"c":"}"}}`))
	for source, want := range map[string]string{
		`${! this.word }`:                        "null",
		`${! this.word.lowercase() }`:            "null",
		`a${!this.n}b${! this."a b".c }`:         "a9007199254740993b}",
		`${! if true { {"k":"}"}.k } else {1} }`: "}",
		`${! this.word.string() + "able" }`:      "nullable",
		`${! this.word.bytes() }`:                "null",
		`${! "<NIL>".lowercase() }`:              "<nil>",
		`${! [this.b] }`:                         "[null]",
		`${! @key | "" }`:                        "",
		`${{! this.n }} $ {`:                     "${! this.n } $ {",
		LiteralText("a${! this.n }"):             "a${! this.n }",
	} {
		got, err := evaluate(t, source, msg)
		require.NoError(t, err, source)
		require.Equal(t, want, got, source)
	}
}

func TestALongIntegerKeepsItsDigits(t *testing.T) {
	msg := service.NewMessage([]byte(`{"id":18446744073709551615}`))
	for _, source := range []string{`${! this.id }`, `${! json("id") }`} {
		got, err := evaluate(t, source, msg)
		require.NoError(t, err)
		require.Equal(t, "18446744073709551615", got, source)
	}
}

func jsonValue(depth int) *rapid.Generator[string] {
	scalars := rapid.SampledFrom([]string{
		`null`, `true`, `0`, `-0`, `1.10`, `1E400`, `99926275868403174266`, `""`, `"x"`, `"null"`,
		`"a\"\\\/\n"`, `"\ud83d\ude00"`, `"\ud83d"`, "\"\xff\"", `"é"`, `[]`, `[{"a":1}]`,
	})
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars, jsonObject(depth-1))
}

var testKeys = []string{"a", "b", "a.b", "a b", "*", "#", "0", "@this"}

func jsonObject(depth int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		var members []string
		for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom(testKeys), rapid.ID).Draw(t, "keys") {
			members = append(members, fmt.Sprintf("%q: %s", key, jsonValue(depth).Draw(t, key)))
		}
		return "{" + strings.Join(members, ",\n") + "}"
	})
}

func TestShortcutsAgreeWithBloblang(t *testing.T) {
	key := rapid.SampledFrom(testKeys)
	expressions := rapid.OneOf(
		rapid.SampledFrom([]string{
			`this.a`, `this.a.b`, `json("a.b")`, `this.a.b | this."a.b"`, `this.a | "x"`,
			`@a`, `@b | "x"`, `meta("a")`, `metadata("a") | ""`,
		}),
		rapid.Custom(func(t *rapid.T) string { return fmt.Sprintf("this.%q", key.Draw(t, "key")) }),
		rapid.Custom(func(t *rapid.T) string { return fmt.Sprintf("this.%q.%q", key.Draw(t, "key"), key.Draw(t, "key")) }),
	)
	taken := 0
	rapid.Check(t, func(t *rapid.T) {
		msg := service.NewMessage([]byte(jsonObject(1).Draw(t, "doc")))
		values := rapid.SampledFrom([]any{"", "v", int64(7), nil})
		for name, value := range rapid.MapOf(rapid.SampledFrom([]string{"a", "b"}), values).Draw(t, "metadata") {
			msg.MetaSetMut(name, value)
		}
		for _, expression := range rapid.SliceOfN(expressions, 20, 20).Draw(t, "expressions") {
			shortcut := parseShortcut(expression)
			require.NotNil(t, shortcut, expression)
			got, ok := shortcut(msg)
			if !ok {
				continue
			}
			if taken++; strings.HasPrefix(expression, "json(") && got == "99926275868403174266" {
				continue // which Bloblang rounds
			}
			stock, err := service.NewInterpolatedString("${! " + expression + " }")
			require.NoError(t, err)
			want, err := stock.TryString(msg)
			require.NoError(t, err)
			require.Equal(t, want, got, expression)
		}
	})
	require.Greater(t, taken, 100)
}

func TestARejectionSurvivesItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Just(operationMark+`{"id":"forged"}}`))
		rejection := &Rejection{
			Reason: text.Draw(t, "reason"), Action: "index", Index: text.Draw(t, "index"),
			ID: text.Draw(t, "id"), Routing: text.Draw(t, "routing"), Options: []byte(`{"version":9223372036854775807}`),
		}
		parsed, ok := ParseRejection(rejection.Error())
		require.True(t, ok)
		require.Equal(t, rejection, parsed)
	})
	_, ok := ParseRejection(errors.New("connection refused").Error())
	require.False(t, ok)
}
