package sql

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestADateFormatMayHoldAnyCharacter(t *testing.T) {
	date, ok := newDateFormat("yyyy年MM月dd日").parse("2026年01月31日")
	require.True(t, ok)
	require.Equal(t, time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), date)
}

// A mapping's date format and a document's values come from outside.
func FuzzDateFormatsAndNumbers(f *testing.F) {
	f.Add("yyyy-MM-dd'T'HH:mm[:ss.SSS]XXX||epoch_millis", "2026-01-31T10:00+01:00")
	f.Add("strict_date_optional_time||epoch_second", "-1.5e3")
	f.Fuzz(func(_ *testing.T, format, value string) {
		newDateFormat(format).parse(value)
		if n, ok := parseNumber(value); ok {
			n.key()
		}
	})
}
