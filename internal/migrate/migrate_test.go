package migrate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/cluster"
)

func TestOnlyALeadingStarMatchesASystemIndexByChance(t *testing.T) {
	for _, test := range []struct {
		expression, index string
		byChance          bool
	}{
		{"*", ".kibana_1", true},
		{"orders,*_1", ".kibana_1", true},
		{"*,.kibana*", ".kibana_1", false},
		{"*", ".ds-logs-000001", false},
		{"*", ".ds-.system-2026.01.31-000001", true},
		{"an-alias", ".behind-it", false},
		{"*", "orders", false},
	} {
		require.Equal(t, test.byChance, cluster.MatchedByChance(test.expression, test.index), test)
	}
}

func TestAnExclusionKeepsANameOutOfAPattern(t *testing.T) {
	require.True(t, cluster.TakesIn("orders,logs-*", "logs-all"))
	require.False(t, cluster.TakesIn("logs-*,-logs-all", "logs-all"))
}

func TestSettingsAreShedUntilTheServerTakesThem(t *testing.T) {
	settings := flatten(object{"index": object{"a": "1", "b": object{"c": "2"}}, "d": "3", "kept": "4"})
	refusals := []error{
		&cluster.Error{Reason: "unknown setting [index.a] please check that any required plugins are installed"},
		&cluster.Error{Reason: "Settings [index.b.c,index.d] are not available when running in serverless mode"},
		&cluster.Error{Reason: "failed to parse value [4] for setting [index.kept]"},
	}
	var notes []string
	err := settings.shed(func(note string) { notes = append(notes, note) }, func() (err error) {
		err, refusals = refusals[0], refusals[1:]
		return err
	})
	require.ErrorContains(t, err, "failed to parse")
	require.Equal(t, Settings{"index.kept": "4"}, settings)
	require.Len(t, notes, 3)
}

func mappings(depth int) *rapid.Generator[object] {
	return rapid.Custom(func(t *rapid.T) object {
		if kind := rapid.SampledFrom([]string{"object", "long", "text"}).Draw(t, "type"); depth == 2 || (depth > 0 && kind != "object") {
			return object{"type": kind}
		}
		properties := object{}
		for name, field := range rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), mappings(depth+1)).Draw(t, "fields") {
			properties[name] = field
		}
		return object{"properties": properties}
	})
}

func TestMergedMappingsLackNoFieldAndChangeNeitherSide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second := mappings(0).Draw(t, "first"), mappings(0).Draw(t, "second")
		before := encode([]object{first, second})
		merged, conflicts := mergeMappings(first, second)
		_, reversed := mergeMappings(second, first)

		require.Nil(t, unmapped(first, merged, false))
		require.Nil(t, unmapped(second, merged, false))
		require.Len(t, reversed, len(conflicts))
		require.Equal(t, before, encode([]object{first, second}))
	})
}

func TestOnlyTheNamesOfBuiltInDateFormatsAreRespelled(t *testing.T) {
	for old, current := range map[string]string{
		"dateOptionalTime||epoch_millis": "date_optional_time||epoch_millis",
		"basicTTimeNoMillis":             "basic_t_time_no_millis",
		"weekYear||weekyearWeek":         "weekyear||weekyear_week",
	} {
		require.Equal(t, current, currentDateFormat(old))
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`([yYuMdDHhmsSEaXZ]{1,4}[-:. ]?|'T'){1,6}`).Draw(t, "pattern")
		require.Equal(t, pattern, currentDateFormat(pattern))
	})
}

func TestASpanCoversBothIndicesInEitherOrder(t *testing.T) {
	span := func(start, end int) Settings {
		s := Settings{}
		for name, hour := range map[string]int{cluster.StartTimeSetting: start, cluster.EndTimeSetting: end} {
			if hour > 0 { // otherwise it has no such bound
				s[name] = time.Unix(int64(hour)*3600, 0).UTC().Format(time.RFC3339)
			}
		}
		return s
	}
	rapid.Check(t, func(t *rapid.T) {
		hours := rapid.SliceOfN(rapid.IntRange(0, 50), 4, 4).Draw(t, "hours")
		both, end := span(hours[0], hours[1]), max(hours[1], hours[3])
		if min(hours[1], hours[3]) == 0 {
			end = 0
		}
		both.spanAlso(span(hours[2], hours[3]))
		require.Equal(t, span(min(hours[0], hours[2]), end), both)
	})
}

func TestARolloverIsKnownByItsNames(t *testing.T) {
	require.True(t, rolledOverTo("logs-000001", "logs-000002"))
	require.True(t, rolledOverTo("logs-2026.01.31-1", "logs-2026.02.01-000002"))
	require.False(t, rolledOverTo("logs-000002", "logs-000001"))
	require.False(t, rolledOverTo("logs-000001", "metrics-000002"))
	require.False(t, rolledOverTo("orders-1", "orders-2"))
}
