package dateformat

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADateFormatMayHoldAnyCharacter(t *testing.T) {
	date, ok := New("yyyy年MM月dd日").Parse("2026年01月31日")
	require.True(t, ok)
	require.Equal(t, time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), date)
}

// A mapping's date format and a document's values come from outside.
func FuzzFormats(f *testing.F) {
	f.Add("yyyy-MM-dd'T'HH:mm[:ss.SSS]XXX||epoch_millis", "2026-01-31T10:00+01:00")
	f.Add("strict_date_optional_time||epoch_second", "-1.5e3")
	f.Fuzz(func(_ *testing.T, format, value string) {
		New(format).Parse(value)
	})
}

func TestDateFormats(t *testing.T) {
	for _, c := range [][3]string{
		{Default, "2020", "2020-01-01T00:00:00Z"},
		{Default, "20200101", "1970-01-01T05:36:40.101Z"},
		{Default, "-5", "1969-12-31T23:59:59.995Z"},
		{Default, "2020-01-01T10+02", "2020-01-01T08:00:00Z"},
		{Default, "2020-01-01T10:00:00,5+0100", "2020-01-01T09:00:00.5Z"},
		{"epoch_second", "1.577872800123E9", "2020-01-01T10:00:00.123Z"},
		{"basic_date", "20200102", "2020-01-02T00:00:00Z"},
		{"yyyy/MM/dd HH:mm:ss||yyyy/MM/dd", "2020/01/02", "2020-01-02T00:00:00Z"},
		{"dd/MMM/yyyy:HH:mm:ss Z", "10/Oct/2000:13:55:36 -0700", "2000-10-10T20:55:36Z"},
		{"M/d/yy[ 'at' h:mm a]", "1/2/20 at 12:30 AM", "2020-01-02T00:30:00Z"},
	} {
		got, ok := New(c[0]).Parse(c[1])
		assert.True(t, ok, c)
		assert.Equal(t, c[2], got.UTC().Format(time.RFC3339Nano))
	}
	_, ok := New("week_date").Parse("2020-W01-1")
	assert.False(t, ok)
}
