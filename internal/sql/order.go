package sql

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/schema"
)

// sortKey is one term of ORDER BY.
type sortKey struct {
	*column
	descending, nullsFirst bool
}

// ordering is ORDER BY, split between the server and here.
type ordering struct {
	keys []sortKey
	// pushed is the sort that is sent, for the first of the keys.
	pushed []string
	// rounded is the type of the last pushed key, if its index may hold unequal values as equal.
	rounded string
	// strays are the documents that the server would put in a wrong place.
	strays query
}

func newOrdering(keys []sortKey, serverSorts bool) ordering {
	o := ordering{keys: keys, strays: noDocument}
	for _, k := range keys {
		v := k.readers[0].view
		strays, rounded, sortable := v.order()
		if k.hiding.affects(v) {
			strays = anyOf(strays, k.hiding.in)
		}
		if !serverSorts || !sortable || strays == everyDocument || k.byIndex != nil {
			break
		}
		o.pushed, o.strays = append(o.pushed, k.clause(v.Field)), anyOf(o.strays, strays)
		if rounded {
			o.rounded = v.Type
			break
		}
	}
	return o
}

// order says how well the server can sort by the field.
func (v view) order() (strays query, rounded, sortable bool) {
	outside := func(low, high string) query { return anyOf(v.rangeOf(`"lte":`+low), v.rangeOf(`"gte":`+high)) }
	strays = anyOf(v.unseen(), v.invented(), skipped(v.Field))
	switch {
	// OpenSearch loses documents when it pages by a scaled_float, and Elasticsearch 8 breaks on a half_float, also in mid-read.
	case v.Digits, v.dates.DropsTime, v.Type == "scaled_float", v.Type == "half_float":
		return strays, false, false
	case v.Type == "keyword", v.Type == "boolean":
	case v.Type == "date":
		rounded = v.dates.Fine
	case v.Type == "date_nanos": // NULL may be sorted as the epoch
		strays = anyOf(strays, v.rangeOf(`"lte":`+time.Unix(0, 0).UTC().Format(nanosLayout)))
	case v.IsInteger() && !v.Coerce:
		lowest, highest := integerRange(v.Type)
		strays = anyOf(strays, outside(lowest.String(), highest.String()))
	case v.Type == "double":
		strays = anyOf(strays, outside(formatDouble(-exactIntegers), formatDouble(exactIntegers)), leaf("term", v.Path, "-0.0"))
	case v.Kind() == schema.Number:
		rounded = true
	default:
		return strays, false, false
	}
	return strays, rounded, v.Sortable && v.Nested == "" && !v.Normalized
}

func (k sortKey) clause(f schema.Field) string {
	order, missing := "asc", `"_last"`
	if k.descending {
		order = "desc"
	}
	if k.nullsFirst {
		missing = `"_first"`
	}
	return `{` + quote(f.Path) + `:{"order":"` + order + `","missing":` + missing + `,"unmapped_type":"` + f.Type + `"}}`
}

// breaksTies reports whether rows that the server takes for equal are sorted here.
func (o ordering) breaksTies() bool { return o.rounded != "" || len(o.pushed) < len(o.keys) }

// key is the row's place in the whole order. Like the server, it takes an
// array's least value going up, and its greatest going down.
func (o ordering) key(r *row) (whole, last key) {
	for _, k := range o.keys {
		switch values := k.keys(r, k.kind); {
		case len(values) == 0 && k.nullsFirst:
			last = nullFirst
		case len(values) == 0:
			last = nullLast
		case k.descending:
			last = reversed(slices.Max(values))
		default:
			last = slices.Min(values)
		}
		whole += last
	}
	return whole, last
}

// reversed keeps the classes between nullFirst and nullLast.
func reversed(k key) key {
	inverted := []byte(k)
	inverted[0] = classNullLast - inverted[0]
	invert(inverted[1:])
	return key(inverted)
}

// tie is shared by the hits that the server takes for equal. It also returns the last sort value.
func (o ordering) tie(sortValues []byte) (tie, last string) {
	if len(o.pushed) == 0 {
		return "", ""
	}
	values, seen := gjson.ParseBytes(sortValues), 0
	for _, value := range values.ForEach {
		if seen++; seen == len(o.pushed) {
			if last = value.Raw; last == "-0.0" {
				return values.Raw[:value.Index] + "0.0", last
			}
			return values.Raw[:value.Index+len(last)], last
		}
	}
	return "", ""
}

// leadsTie reports whether no row of the same tie can come before one whose
// last key is k. With a LIMIT, that spares reading a long tie to its end.
func (o ordering) leadsTie(k key, sortValue string) bool {
	if len(o.pushed) < len(o.keys) {
		return false
	}
	if k == nullFirst {
		return true
	}
	n, err := strconv.ParseInt(sortValue, 10, 64)
	switch {
	case err != nil || o.keys[len(o.keys)-1].descending:
		return false
	case o.rounded == "date":
		return k == dateKey(time.UnixMilli(n))
	}
	return schema.Field{Type: o.rounded}.IsInteger() && 0 < n && n < math.MaxInt32 && k == number{nearest: float64(n)}.key()
}
