package rebuilt

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/esferry/esferry/internal/dateformat"
)

// dates are those of one field. The server reads any of its formats, and prints in the first.
type dates struct {
	format *dateformat.Format
	shown  unit
}

// unit is a part of a date. The finer have the larger numbers, up to the ninth digit after the second.
type unit int

const (
	year unit = iota
	month
	day
	hour
	minute
	second
	millisecond = second + 3
	nanosecond  = second + 9
)

func datesOf(r rule) dates {
	d := dates{format: dateformat.New(cmp.Or(r.format, dateformat.Default)), shown: millisecond}
	if r.kind == "date_nanos" {
		d.shown = nanosecond
	}
	if r.format != "" {
		first, _, _ := strings.Cut(r.format, "||")
		d.shown = min(d.shown, finestIn(first))
	}
	return d
}

var quoted = regexp.MustCompile(`'[^']*'`)

// finestIn is the last unit that a format prints.
func finestIn(format string) unit {
	name := strings.TrimPrefix(strings.TrimPrefix(format, "strict_"), "basic_")
	switch name[strings.LastIndexByte(name, '_')+1:] {
	case "year":
		return year
	case "month":
		return month
	case "date", "day":
		return day
	case "hour":
		return hour
	case "minute":
		return minute
	case "time":
		return millisecond
	}
	switch {
	case strings.HasSuffix(name, "no_millis"), strings.HasSuffix(name, "minute_second"):
		return second
	case strings.Contains(name, "_second_"):
		return millisecond
	case strings.Contains(name, "_") || name == "iso8601":
		return nanosecond
	}
	pattern := quoted.ReplaceAllString(format, "")
	for finest, letters := range []string{"s", "m", "HhKk", "dD", "ML"} {
		if strings.ContainsAny(pattern, letters) {
			return second - unit(finest) + unit(strings.Count(pattern, "S"))
		}
	}
	return year
}

// spelling has a fixed width, so that dates sort as text.
const spelling = `"2006-01-02T15:04:05.000000000Z"`

func (d dates) parse(value []byte) (time.Time, bool) {
	if len(value) == len(spelling) { // an earlier form may have spelled it
		if t, err := time.Parse(spelling, string(value)); err == nil {
			return t, true
		}
	}
	return d.format.Parse(string(textOf(value)))
}

func (d dates) convert(value []byte) []byte {
	t, ok := d.parse(value)
	if !ok {
		return nil
	}
	return d.spell(t)
}

func (d dates) spell(t time.Time) []byte {
	switch t = t.UTC(); d.shown {
	case year:
		t = time.Date(t.Year(), 1, 1, 0, 0, 0, 0, time.UTC)
	case month:
		t = time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	default:
		t = t.Truncate(d.shown.length())
	}
	return t.AppendFormat(nil, spelling)
}

// length is for a day and the units below it.
func (u unit) length() time.Duration {
	if u < second {
		return []time.Duration{day: 24 * time.Hour, hour: time.Hour, minute: time.Minute}[u]
	}
	length := time.Second
	for range u - second {
		length /= 10
	}
	return length
}
