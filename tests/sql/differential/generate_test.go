package differential

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// layouts are the mappings under which the same rows are stored.
var layouts = map[string]string{
	"dynamic": `{}`,
	"typed": `{"properties":{"s":{"type":"keyword"},"n":{"type":"long"},"i":{"type":"long","coerce":false},
		"f":{"type":"double"},"d":{"type":"date"},"b":{"type":"boolean"},"w":{"type":"text"},
		"o":{"properties":{"k":{"type":"text","fields":{"raw":{"type":"keyword","ignore_above":8191}}}}}}}`,
	"lossy": `{"properties":{"s":{"type":"keyword","ignore_above":3},"n":{"type":"integer","ignore_malformed":true},
		"i":{"type":"long","null_value":5},"f":{"type":"half_float","ignore_malformed":true},"d":{"type":"date_nanos","ignore_malformed":true},
		"b":{"type":"boolean","null_value":true},"w":{"type":"text"},"o":{"properties":{"k":{"type":"keyword","normalizer":"lowercase"}}}}}`,
	"odd": `{"properties":{"s":{"type":"text"},"n":{"type":"double"},"i":{"type":"float"},"f":{"type":"scaled_float","scaling_factor":10},
		"d":{"type":"date","doc_values":false},"b":{"type":"boolean","index":false},"w":{"type":"text"},
		"o":{"type":"nested","properties":{"k":{"type":"keyword","null_value":"a","ignore_above":100}}}}}`,
	"unmapped": `{"dynamic":false,"properties":{"id":{"type":"keyword"},"s":{"type":"keyword","null_value":"ab"},"n":{"type":"float","index":false},
		"f":{"type":"float"},"o":{"properties":{"k":{"type":"wildcard"}}},"d":{"type":"date"},"b":{"type":"boolean"},"w":{"type":"text"}}}`,
}

// seedRow comes first, so that a dynamic mapping makes its usual wrong guesses.
const seedRow = `{"id":"seed","s":"a","n":1,"i":1,"f":1.5,"d":"2024-03-01","b":true,"w":"red","o":{"k":"a"}}`

var (
	long  = strings.Repeat("x", 256)
	texts = []string{
		"", "a", "A", "ab", "aB", "Ab", "abc", "abcd", "a b", "b", "z", "é", "É", "😀", "😀😀", "\uffee", "a%", "a_", "a*", "a?", `a\b`, `a"b`, "o'b", "a\nb", "10", "9",
		long, long + "a", long + "b", "a" + long, "A " + long, strings.Repeat("😀", 129),
	}
	patterns = []string{"%", "_", "a%", "A%", "%b", "%b%", "a_", "_b%", "__", "a!%", "a!_", "a*", "a?%", `a\%`, "%x", "x%a", "%😀", "ab", "", "1%", "%.50", long + "_"}
	integers = []string{
		"0", "1", "-1", "5", "6", "-5", "127", "128", "16777216", "16777217", "2147483647", "-2147483648", "2147483648",
		"9007199254740992", "9007199254740993", "-9007199254740993", "9223372036854775806", "9223372036854775807", "-9223372036854775808",
	}
	decimals = []string{
		"0.0", "-0.0", "0.1", "0.10000000001", "0.5", "-0.5", "1.0", "1.1", "1.10", "1.14", "1.16", "5.0", "5.7", "5.25", "-5.7", "1e2", "1e-50", "-1e-50",
		"2049.0", "2048.5", "65504.0", "16777216.5",
	}
	outOfRange = []string{"9223372036854775808", "1e30", "-1e30", "1e300"}
	instants   = []time.Time{
		time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2024, 3, 1, 0, 0, 0, 1000, time.UTC), time.Date(2024, 3, 1, 0, 0, 0, 999999, time.UTC),
		time.Date(2024, 3, 1, 0, 0, 0, 1e6, time.UTC), time.Date(2024, 2, 29, 23, 59, 59, 999999999, time.UTC), time.Date(2024, 3, 1, 12, 30, 0, 0, time.UTC),
		time.Date(2024, 3, 2, 0, 0, 0, 0, time.UTC), time.Unix(0, 0).UTC(), time.Date(1969, 7, 20, 20, 17, 0, 500, time.UTC), time.Date(2300, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	words   = []string{"red", "green", "blue"}
	columns = []string{"s", "o.k", "n", "i", "f", "d", "b"}
)

// sqliteTime sorts as text the way that times do.
const sqliteTime = "2006-01-02 15:04:05.000000000"

type generator struct{ *rand.Rand }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func jsonText(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func sqlText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// stored returns a value as a document has it, and as SQLite does.
func (g generator) stored(column string) (document, sqlite string) {
	switch column {
	case "s", "o.k":
		if g.oneIn(10) {
			number := pick(g, "10", "1.50", "true")
			return number, sqlText(number)
		}
		text := pick(g, texts...)
		return jsonText(text), sqlText(text)
	case "i":
		number := pick(g, integers...)
		return number, number
	case "n", "f":
		number := pick(g, pick(g, integers, decimals)...)
		if g.oneIn(10) && !strings.Contains(number, "e") {
			return jsonText(number), number
		}
		return number, number
	case "d":
		t := pick(g, instants...)
		document = jsonText(t.In(time.FixedZone("", pick(g, 0, 0, 3600, -19800))).Format(time.RFC3339Nano))
		if t.Equal(t.Truncate(24*time.Hour)) && g.oneIn(2) {
			document = jsonText(t.Format(time.DateOnly))
		} else if t.Nanosecond()%1e6 == 0 && g.oneIn(2) {
			document = strconv.FormatInt(t.UnixMilli(), 10)
		}
		return document, sqlText(t.Format(sqliteTime))
	case "b":
		truth := pick(g, "true", "false")
		return pick(g, truth, truth, jsonText(truth)), truth
	}
	text := pick(g, words...) + " " + pick(g, words...)
	return jsonText(text), sqlText(text)
}

// row returns a document and the VALUES of the same row.
func (g generator) row(id string) (document, values string) {
	document, values = `{"id":"`+id+`"`, "('"+id+"'"
	for _, column := range append([]string{"w"}, columns...) {
		value, sqlite := g.stored(column)
		if g.oneIn(5) {
			value, sqlite = pick(g, "", "null", "[]"), "NULL"
		} else if g.oneIn(20) {
			value = "[" + value + "]"
		}
		switch values += "," + sqlite; {
		case value == "":
		case column == "o.k":
			document += `,"o":{"k":` + value + `}`
		default:
			document += `,"` + column + `":` + value
		}
	}
	return document + "}", values + ")"
}

// rowWithArrays returns a document with up to three values in each column.
func (g generator) rowWithArrays(id string) string {
	members := []string{`"id":"` + id + `"`}
	for _, column := range append([]string{"w"}, columns...) {
		values := make([]string, g.IntN(4))
		for i := range values {
			if values[i], _ = g.stored(column); g.oneIn(10) {
				values[i] = "null"
			}
			if column == "o.k" {
				values[i] = `{"k":` + values[i] + `}`
			}
		}
		members = append(members, `"`+strings.TrimSuffix(column, ".k")+`":[`+strings.Join(values, ",")+`]`)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// both is the same SQL in our spelling and in SQLite's.
type both struct{ ours, sqlite string }

func same(text string) both { return both{text, text} }

func format(layout string, parts ...both) both {
	var ours, sqlite []any
	for _, part := range parts {
		ours, sqlite = append(ours, part.ours), append(sqlite, part.sqlite)
	}
	return both{fmt.Sprintf(layout, ours...), fmt.Sprintf(layout, sqlite...)}
}

func name(column string) both { return both{column, `"` + column + `"`} }

func (g generator) literal(column string) both {
	if g.oneIn(25) {
		return same("NULL")
	}
	switch column {
	case "s", "o.k":
		return same(sqlText(pick(g, append([]string{"1.50", "1.5", "true"}, texts...)...)))
	case "d":
		t := pick(g, instants...)
		ours := t.In(time.FixedZone("", -7200)).Format("2006-01-02 15:04:05.999999999-07:00")
		if t.Equal(t.Truncate(24 * time.Hour)) {
			ours = t.Format(time.DateOnly)
		} else if g.oneIn(2) {
			ours = t.Format("2006-01-02T15:04:05.999999999")
		}
		return both{pick(g, "", "TIMESTAMP ") + sqlText(ours), sqlText(t.Format(sqliteTime))}
	case "b":
		return same(pick(g, "TRUE", "false"))
	}
	return same(pick(g, pick(g, integers, integers, decimals, decimals, outOfRange)...))
}

func (g generator) condition(depth int) both {
	if depth > 0 && !g.oneIn(3) {
		return format(pick(g, "(%s AND %s)", "(%s OR %s)", "NOT (%s AND %s)", "not (%s or %s)", "%s OR NOT %s"), g.condition(depth-1), g.condition(depth-1))
	}
	column, not := pick(g, columns...), pick(g, "", "NOT ")
	operator := pick(g, "=", "<>", "<", "<=", ">", ">=")
	switch g.IntN(12) {
	case 0:
		return format("%s IS "+not+"NULL", name(column))
	case 1, 2:
		return format("%s "+not+"IN (%s, %s, %s)", name(column), g.literal(column), g.literal(column), g.literal(column))
	case 3:
		return format("%s "+not+"BETWEEN %s AND %s", name(column), g.literal(column), g.literal(column))
	case 4, 5:
		return format("%s "+not+"LIKE %s ESCAPE '!'", name(pick(g, "s", "o.k")), same(sqlText(pick(g, patterns...))))
	case 6:
		word := pick(g, words...)
		return both{not + "MATCH(w, '" + strings.ToUpper(word) + "')", not + "(instr(w, '" + word + "') > 0)"}
	case 7:
		return pick(g, format("%s "+operator+" %s", g.literal(column), name(column)), same("n "+operator+" f"), same(not+"b"), same("b IS "+not+"TRUE"))
	}
	return format("%s "+operator+" %s", name(column), g.literal(column))
}

func (g generator) order() both {
	term := func() both {
		return format("%s"+pick(g, "", " ASC", " DESC", " DESC")+pick(g, "", "", " NULLS FIRST", " NULLS LAST"), name(pick(g, columns...)))
	}
	return pick(g, term(), term(), format("%s, %s", term(), term()), format("%s, %s, id", term(), term()))
}
