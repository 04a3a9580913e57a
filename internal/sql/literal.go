package sql

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/esferry/esferry/internal/dateformat"
	"github.com/esferry/esferry/internal/schema"
)

// literal is a constant, read as the kind with which it is compared.
type literal struct {
	kind   schema.Kind
	key    key
	text   string
	number number
	date   time.Time
}

// kindFor is the kind in which the column is compared with a constant. Nobody
// who writes `code > 9` wants the order in which '10' comes first.
func (c *column) kindFor(op operator, constant operand) schema.Kind {
	if c.kind == schema.Untyped || (c.kind == schema.Text && op != opIn && constant.kind == numberLiteral) {
		return constant.ownKind()
	}
	return c.kind
}

func (o operand) ownKind() schema.Kind {
	switch o.kind {
	case numberLiteral:
		return schema.Number
	case booleanLiteral:
		return schema.Boolean
	case dateLiteral:
		return schema.Date
	default:
		return schema.Text
	}
}

// literal reads o for a comparison with c, which is nil between two constants.
func (b *binder) literal(o operand, kind schema.Kind, c *column) (literal, error) {
	l, ok := literal{kind: kind, text: o.text}, true
	switch kind {
	case schema.Text:
		l.key = textKey(o.text)
	case schema.Number:
		l.number, ok = parseNumber(o.text)
		l.key = l.number.key()
	case schema.Boolean:
		truth, err := strconv.ParseBool(o.text)
		l.key, l.text, ok = booleanKey(truth), strconv.FormatBool(truth), err == nil
	case schema.Date:
		l.date, ok = readDate(o, c)
		l.key = dateKey(l.date)
	default:
		return l, b.errorAt(o.at, "%s is an object: compare one of its fields", c.Name)
	}
	switch {
	case ok:
		return l, nil
	case kind == schema.Date:
		return l, b.errorAt(o.at, "%.40q is not a date: write '2026-01-31', '2026-01-31 09:30:00' or '2026-01-31 09:30:00+01:00'", o.text)
	case c != nil && c.kind == kind:
		return l, b.errorAt(o.at, "%.40q is not a %v, which %s is", o.text, kind, c.Name)
	}
	return l, b.errorAt(o.at, "%.40q is not a %v", o.text, kind)
}

func readDate(o operand, c *column) (t time.Time, ok bool) {
	t, ok = dateformat.ParseTyped(strings.TrimSpace(o.text))
	if !ok && c != nil {
		t, ok = c.readers[0].view.dates.Parse(o.text)
	}
	year := t.UTC().Year()
	return t, ok && 0 <= year && year <= 9999
}

// cell is the stretch of an index in which the values next to a literal lie.
// An index rounds, so a document there may hold a value on either side.
type cell struct {
	low, high           string // JSON
	below, equal, above bool   // what a document in the cell may hold
}

func exactCell(value string) cell { return cell{low: value, high: value, equal: true} }

func vagueCell(low, high string) cell { return cell{low, high, true, true, true} }

func (c cell) asLowerLimit(included bool) string {
	if included {
		return `"gte":` + c.low
	}
	return `"gt":` + c.high
}

func (c cell) asUpperLimit(included bool) string {
	if included {
		return `"lte":` + c.high
	}
	return `"lt":` + c.low
}

// longestTerm keeps the automata that a server builds for strings within its limits.
const longestTerm = 250

// cellIn reports false if the field's index cannot be asked about l.
func (l literal) cellIn(v view) (cell, bool) {
	switch f := v.Field; {
	case f.Digits:
	case f.Type == "keyword":
		return exactCell(quote(l.text)), len(l.text) <= longestTerm
	case f.Type == "boolean":
		return exactCell(l.text), true
	case f.Kind() == schema.Date:
		return dateCell(l.date, f, v.dates.Fine), !v.dates.DropsTime
	case f.IsInteger():
		return integerCell(l.number, f), true
	case f.Kind() == schema.Number:
		return decimalCell(l.number.nearest, f)
	}
	return cell{}, false
}

func integerRange(fieldType string) (lowest, highest *big.Int) {
	if fieldType == "unsigned_long" {
		return new(big.Int), new(big.Int).SetUint64(math.MaxUint64)
	}
	top := map[string]int64{"byte": math.MaxInt8, "short": math.MaxInt16, "integer": math.MaxInt32, "long": math.MaxInt64}[fieldType]
	return big.NewInt(-top - 1), big.NewInt(top)
}

func integerCell(n number, f schema.Field) cell {
	whole := n.truncated()
	c := cell{low: whole.String(), high: whole.String()}
	fraction := n.nearest != math.Trunc(n.nearest)
	switch lowest, highest := integerRange(f.Type); {
	case whole.Cmp(lowest) < 0:
		return cell{low: lowest.String(), high: lowest.String(), above: true}
	case whole.Cmp(highest) > 0:
		return cell{low: highest.String(), high: highest.String(), below: true}
	case f.Coerce: // 5.7 is stored as it is, and indexed as 5
		c.below, c.equal, c.above = fraction || whole.Sign() <= 0, true, fraction || whole.Sign() >= 0
	default:
		c.below, c.equal, c.above = fraction && n.nearest > 0, !fraction, fraction && n.nearest < 0
	}
	return c
}

func decimalCell(x float64, f schema.Field) (cell, bool) {
	low, high, largest := x, x, math.MaxFloat64
	switch f.Type {
	case "float": // the server rounds the text, which lies anywhere between x's neighbours
		low, high = float64(float32(math.Nextafter(x, math.Inf(-1)))), float64(float32(math.Nextafter(x, math.Inf(1))))
		largest = math.MaxFloat32
	case "half_float":
		step := math.Abs(x)/(1<<10) + 1.0/(1<<24)
		low, high, largest = x-step, x+step, 65000
	case "scaled_float":
		low, high, largest = x-1/f.ScalingFactor, x+1/f.ScalingFactor, 1e15/f.ScalingFactor
	}
	c := vagueCell(formatDouble(low), formatDouble(high))
	if low == 0 { // the index has two zeros
		c.low = "-0.0"
	}
	if high == 0 {
		c.high = "0.0"
	}
	if f.Type == "double" && math.Abs(x) < exactIntegers {
		c.below, c.above = false, false
	}
	return c, max(-low, high) <= largest
}

func formatDouble(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

// Dates are sent whole, since the server rounds those that lack a part.
const (
	sentDateFormat = "strict_date_optional_time_nanos"
	millisLayout   = `"2006-01-02T15:04:05.000Z"`
	nanosLayout    = `"2006-01-02T15:04:05.000000000Z"`
)

func dateCell(t time.Time, f schema.Field, fine bool) cell {
	if f.Type == "date" {
		c := exactCell(t.UTC().Format(millisLayout))
		c.below = t.Nanosecond()%1e6 != 0
		c.equal, c.above = fine || !c.below, fine
		return c
	}
	inRange := t
	if first, last := time.Unix(0, 0), time.Unix(0, math.MaxInt64-1); t.Before(first) {
		inRange = first
	} else if t.After(last) {
		inRange = last
	}
	c := exactCell(inRange.UTC().Format(nanosLayout))
	c.below, c.equal, c.above = inRange.Before(t), inRange.Equal(t), inRange.After(t)
	return c
}
