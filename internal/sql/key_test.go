package sql

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/scan"
)

func TestNumberKeysSortAsNumbers(t *testing.T) {
	draw := func(t *rapid.T) (key, *big.Rat) {
		text := rapid.StringMatching(`-?(900719925474099|1000000000000000000000)?[0-9]`).Draw(t, "integer")
		exact, _ := new(big.Rat).SetString(text)
		if rapid.Bool().Draw(t, "decimal") {
			nearest, _ := exact.Float64()
			x := rapid.OneOf(rapid.Float64(), rapid.Just(nearest)).Draw(t, "x")
			text, exact = strconv.FormatFloat(x, 'e', -1, 64), new(big.Rat).SetFloat64(x)
		}
		n, ok := parseNumber(text)
		require.True(t, ok)
		return n.key(), exact
	}
	rapid.Check(t, func(t *rapid.T) {
		a, exactA := draw(t)
		b, exactB := draw(t)
		require.Equal(t, exactA.Cmp(exactB), cmp.Compare(a, b))
		require.Equal(t, exactB.Cmp(exactA), cmp.Compare(reversed(a), reversed(b)))
	})
}

func TestJoinedTextKeysSortByEachInTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("\x00\x01a")), 0, 3, -1), 4, 4).Draw(t, "texts")
		require.Equal(t, cmp.Or(cmp.Compare(s[2], s[0]), cmp.Compare(s[1], s[3])),
			cmp.Compare(reversed(textKey(s[0]))+textKey(s[1]), reversed(textKey(s[2]))+textKey(s[3])))
	})
}

func TestSorter(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	check := func(t require.TestingT, s *sorter, texts []string) {
		defer s.close()
		for _, text := range texts {
			require.NoError(t, s.add(record{textKey(text), scan.Hit{ID: text}}))
			require.Less(t, s.bytes, s.memory)
			require.LessOrEqual(t, len(s.runs), 2*mergeWidth)
		}
		s.sort()
		var got []string
		collect := func(r record) error {
			got = append(got, r.Hit.ID)
			return nil
		}
		require.NoError(t, s.drain(textKey("b"), collect))
		require.False(t, slices.ContainsFunc(got, func(text string) bool { return text >= "b" }))
		require.NoError(t, s.drain("", collect))
		want := slices.Sorted(slices.Values(texts))
		if s.keep != noLimit && int(s.keep) < len(want) {
			got, want = got[:s.keep], want[:s.keep]
		}
		require.Equal(t, want, got)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := &sorter{keep: rapid.SampledFrom([]int64{noLimit, 1, 5}).Draw(t, "keep"), memory: rapid.IntRange(500, 5000).Draw(t, "memory")}
		check(t, s, rapid.SliceOf(rapid.StringMatching("[abc]{0,3}")).Draw(t, "texts"))
	})
	var many []string
	for n := range 300 {
		many = append(many, strconv.Itoa(n*7919%300))
	}
	check(t, &sorter{keep: noLimit, memory: 1}, many)
}

// A document's values come from outside.
func FuzzNumbers(f *testing.F) {
	f.Add("-1.5e3")
	f.Fuzz(func(_ *testing.T, value string) {
		if n, ok := parseNumber(value); ok {
			n.key()
		}
	})
}
