// Package dateformat reads dates as a mapping's `format` has the server read them.
package dateformat

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// Format is the forms that one `format` lists.
type Format struct {
	forms []func(string) (time.Time, bool) // tried in order
	// Fine says that a date may have more digits than the millisecond.
	Fine bool
	// DropsTime says that the server indexes only a part of the date, as it does for hh without AM or PM.
	DropsTime bool
}

// Default is the format of a date field that names none.
const Default = "strict_date_optional_time||epoch_millis"

const (
	zonePart  = `(?P<zone>[+-]\d\d(?::?\d\d)?|[A-Za-z][\w/+:-]*)`
	timePart  = `(?P<H>\d\d?)(?::(?P<m>\d\d?)(?::(?P<s>\d\d?)(?:[.,](?P<S>\d{1,9}))?)?)?`
	monthPart = `-(?P<M>\d\d?)`
	dayPart   = `-(?P<d>\d\d?)`
)

var typedDate = sync.OnceValue(func() func(string) (time.Time, bool) {
	return dateForm(`(?P<y>\d{4})[-/](?P<M>\d\d?)[-/](?P<d>\d\d?)(?:[Tt ]` + timePart + ` ?` + zonePart + `?)?`)
})

var basicFormats = map[string]string{
	"basic_date":                "yyyyMMdd",
	"basic_date_time":           "yyyyMMdd'T'HHmmss.SSSSSSSSSX",
	"basic_date_time_no_millis": "yyyyMMdd'T'HHmmssX",
}

var epochUnits = map[string]time.Duration{"epoch_second": time.Second, "epoch_millis": time.Millisecond, "epoch_micros": time.Microsecond}

// years is how many digits a product takes for a year, in its lenient and its
// strict formats. That decides whether a number such as -86400000 is left to epoch_millis.
type years struct{ lenient, strict string }

var (
	openSearchYears    = years{`-?\d{1,5}`, `[+-]?\d{4}|[+-]\d{5,9}`}
	elasticsearchYears = years{`-?\d{1,9}`, `[+-]?\d{4}`}
)

// New reads dates as OpenSearch does. It takes any format: Parse fails for the dates of one that is not known here.
func New(format string) *Format { return newFormat(format, openSearchYears) }

// NewElasticsearch is New for an index on Elasticsearch.
func NewElasticsearch(format string) *Format { return newFormat(format, elasticsearchYears) }

func newFormat(format string, y years) *Format {
	f, names := &Format{}, strings.Split(format, "||")
	readable := len(names)
	for i, name := range names {
		if unit, found := epochUnits[name]; found {
			f.forms, f.Fine = append(f.forms, epochForm(unit)), true
			continue
		}
		if expression := isoExpression(name, y); expression != "" {
			f.forms, f.Fine = append(f.forms, dateForm(expression)), f.Fine || strings.Contains(expression, timePart)
			continue
		}
		pattern := cmp.Or(basicFormats[strings.TrimPrefix(name, "strict_")], name)
		expression, known := translatePattern(pattern)
		if !known {
			readable = min(readable, i) // later forms would misread its dates, such as 202405 as an epoch
			continue
		}
		if strings.Contains(expression, "<h>") && !strings.Contains(expression, "<a>") {
			expression, f.DropsTime = strings.ReplaceAll(expression, "<h>", "<H>"), true
		}
		f.DropsTime = f.DropsTime || skipsUnit(expression)
		f.forms, f.Fine = append(f.forms, dateForm(expression)), f.Fine || strings.Contains(pattern, "SSSS")
	}
	f.forms = f.forms[:readable]
	return f
}

// skipsUnit reports whether a pattern such as "yyyy dd" has a unit without the one above it.
func skipsUnit(expression string) bool {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(expression, "<"+part+">") })
	}
	return has("d") && !has("M", "month") || has("m") && !has("H", "h") || has("s") && !has("m")
}

// isoExpression is empty unless name is one of the server's formats in the order year, month, day.
// It must take no number that the server leaves to an epoch format.
func isoExpression(name string, y years) string {
	name, strict := strings.CutPrefix(name, "strict_")
	year := `(?P<y>` + y.lenient + `)`
	if strict || name == "iso8601" || name == "rfc3339_lenient" {
		year = `(?P<y>` + y.strict + `)`
	}
	partOfDate := year + `(?:` + monthPart + `(?:` + dayPart + `)?)?`
	switch {
	case name == "year" && !strict:
		return `(?P<y>-?\d{1,9})`
	case name == "year":
		return year
	case name == "year_month":
		return year + monthPart
	case (name == "date" || name == "year_month_day") && strict:
		return year + monthPart + dayPart
	case name == "date" || name == "year_month_day":
		return partOfDate
	case strings.HasPrefix(name, "date_optional_time") || name == "iso8601" || name == "rfc3339_lenient":
		return partOfDate + `(?:T(?:` + timePart + `)?` + zonePart + `?)?`
	case strings.HasPrefix(name, "date_"):
		return year + monthPart + dayPart + `T` + timePart + zonePart + `?`
	}
	return ""
}

// Parse reads a string, or the digits of a number.
func (f *Format) Parse(text string) (time.Time, bool) {
	for _, form := range f.forms {
		if t, ok := form(text); ok {
			return t, true
		}
	}
	return time.Time{}, false
}

func epochForm(unit time.Duration) func(string) (time.Time, bool) {
	perSecond := int64(time.Second / unit)
	return func(text string) (time.Time, bool) {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return time.Unix(n/perSecond, n%perSecond*int64(unit)), true
		}
		switch n, err := strconv.ParseFloat(text, 64); {
		case err != nil || math.IsNaN(n) || math.Abs(n) >= 1<<53:
			return time.Time{}, false
		case n == 0:
			return time.Unix(0, 0), true
		}
		exact, _, err := big.ParseFloat(text, 10, 128, big.AwayFromZero)
		if err != nil {
			return time.Time{}, false
		}
		nanos, _ := exact.Mul(exact, big.NewFloat(float64(unit))).Int(nil)
		seconds, rest := nanos.DivMod(nanos, big.NewInt(1e9), new(big.Int))
		return time.Unix(seconds.Int64(), rest.Int64()), true
	}
}

// translatePattern turns a pattern of Java's DateTimeFormatter into an expression for dateForm.
func translatePattern(pattern string) (expression string, known bool) {
	var out strings.Builder
	for pattern != "" {
		_, width := utf8.DecodeRuneInString(pattern)
		letter := pattern[:width]
		count := len(pattern) - len(strings.TrimLeft(pattern, letter))
		digits := `\d{` + strconv.Itoa(count) + `}`
		if count == 1 {
			digits = `\d+`
		}
		switch {
		case letter == "'":
			literal, _, closed := strings.Cut(pattern[1:], "'")
			if !closed {
				return "", false
			}
			count = len(literal) + 2
			out.WriteString(regexp.QuoteMeta(cmp.Or(literal, "'")))
		case letter == "[":
			out.WriteString(strings.Repeat("(?:", count))
		case letter == "]":
			out.WriteString(strings.Repeat(")?", count))
		case strings.ContainsAny(letter, "yu") && count == 2:
			out.WriteString(`(?P<yy>\d\d)`)
		case strings.ContainsAny(letter, "yu"):
			out.WriteString(`(?P<y>` + digits + `)`)
		case letter == "M" && count > 2:
			out.WriteString(`(?P<month>[A-Za-z]{3})[A-Za-z]*`)
		case strings.ContainsAny(letter, "MdHhms"):
			out.WriteString(`(?P<` + letter + `>` + digits + `)`)
		case letter == "S":
			out.WriteString(`(?P<S>\d{1,9})`)
		case letter == "a":
			out.WriteString(`(?P<a>[AaPp])[Mm]`)
		case letter == "E":
			out.WriteString(`[A-Za-z]+`)
		case strings.ContainsAny(letter, "XxZVz"):
			out.WriteString(zonePart)
		case 'a' <= letter[0]|0x20 && letter[0]|0x20 <= 'z':
			return "", false
		default:
			out.WriteString(regexp.QuoteMeta(pattern[:count]))
		}
		pattern = pattern[count:]
	}
	_, err := regexp.Compile(out.String())
	return out.String(), err == nil
}

// dateForm reads a date by an expression whose groups are named after its parts.
func dateForm(expression string) func(string) (time.Time, bool) {
	form := regexp.MustCompile(`^(?:` + expression + `)$`)
	names := form.SubexpNames()
	return func(text string) (time.Time, bool) {
		groups := form.FindStringSubmatch(text)
		year, month, day, hour, minute, second, nanos, zone := 1970, 1, 1, 0, 0, 0, 0, time.UTC
		for i, group := range groups {
			if i == 0 || group == "" {
				continue
			}
			n, _ := strconv.Atoi(group) // zero for the parts that are no numbers
			switch names[i] {
			case "y":
				year = n
			case "yy":
				year = 2000 + n
			case "M":
				month = n
			case "month":
				month = (strings.Index(" jan feb mar apr may jun jul aug sep oct nov dec", " "+strings.ToLower(group)) + 4) / 4
			case "d":
				day = n
			case "H":
				hour = n
			case "h":
				hour += n % 12
			case "a":
				if strings.EqualFold(group, "p") {
					hour += 12
				}
			case "m":
				minute = n
			case "s":
				second = n
			case "S":
				nanos, _ = strconv.Atoi((group + "00000000")[:9])
			case "zone":
				if zone = location(group); zone == nil {
					return time.Time{}, false
				}
			}
		}
		t := time.Date(year, time.Month(month), day, hour, minute, second, nanos, zone)
		return firstOccurrence(t), groups != nil && int(t.Month()) == month && t.Day() == day && minute < 60 && second < 60
	}
}

// firstOccurrence takes a time in the hour that the clocks repeat for the earlier one, as the server does.
func firstOccurrence(t time.Time) time.Time {
	_, now := t.Zone()
	_, before := t.Add(-24 * time.Hour).Zone()
	earlier := t.Add(time.Duration(now-before) * time.Second)
	if _, then := earlier.Zone(); before > now && then == before {
		return earlier
	}
	return t
}

// location is nil for an unknown zone.
func location(name string) *time.Location {
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "UTC"), "GMT")
	if offset == "" || strings.EqualFold(offset, "Z") {
		return time.UTC
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.ParseInLocation(layout, offset, time.UTC); err == nil {
			return t.Location()
		}
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

// OrTyped also reads dates as people type them.
func (f *Format) OrTyped() *Format {
	return &Format{forms: append(slices.Clone(f.forms), typedDate()), Fine: true}
}

// ParseTyped reads a date as people type it, such as 2026-01-31 09:30.
func ParseTyped(text string) (time.Time, bool) { return typedDate()(text) }
