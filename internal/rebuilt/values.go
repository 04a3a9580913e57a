package rebuilt

import (
	"bytes"
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

// conversion gives a JSON value as a field keeps it, or nil if the field takes it for malformed.
type conversion func(value []byte) []byte

// conversion is nil for an object, and for a type that is not known here.
func (r rule) conversion() conversion {
	switch r.kind {
	case "keyword", "text", "match_only_text", "pattern_text", "wildcard", "version", "binary", "flattened":
		if r.lowercase {
			return func(value []byte) []byte { return asKeyword(bytes.ToLower(asKeyword(value))) }
		}
		return asKeyword
	case "byte", "short", "integer", "long", "unsigned_long":
		return asInteger
	case "double":
		return rounded(64, nil)
	case "float":
		return rounded(32, nil)
	case "half_float":
		return rounded(32, toHalf)
	case "scaled_float":
		return rounded(64, func(n float64) float64 { return math.Floor(n*r.scale+0.5) / r.scale })
	case "boolean":
		return asBoolean
	case "ip":
		return asAddress
	case "date", "date_nanos":
		return datesOf(r).convert
	case "geo_point":
		return asPoint
	case "integer_range", "long_range", "float_range", "double_range", "date_range", "ip_range":
		r.kind = strings.TrimSuffix(r.kind, "_range")
		return rangeOf(r)
	}
	return nil
}

func (r rule) isNumber() bool {
	switch r.kind {
	case "byte", "short", "integer", "long", "unsigned_long", "double", "float", "half_float", "scaled_float":
		return true
	}
	return false
}

// keepsRepeats is false for the types that are indexed as a set.
func (r rule) keepsRepeats() bool {
	return r.isNumber() || r.kind == "boolean" || r.kind == "date" || r.kind == "date_nanos" || r.kind == "geo_point"
}

// textOf is a string without its quotes, and anything else as it is spelled.
func textOf(value []byte) []byte {
	if len(value) > 1 && value[0] == '"' {
		return rawjson.Unquote(value)
	}
	return value
}

func appendString(dst, text []byte) []byte {
	if slices.ContainsFunc(text, func(c byte) bool { return c < ' ' || c == '"' || c == '\\' }) {
		return rawjson.AppendString(dst, string(text))
	}
	return append(append(append(dst, '"'), text...), '"')
}

// appendScalar keeps every digit of a whole number, and of any other those of a double.
func appendScalar(dst, value []byte) []byte {
	switch {
	case value[0] == '"':
		return appendString(dst, rawjson.Unquote(value))
	case string(value) == "-0":
		return append(dst, '0')
	case bytes.ContainsAny(value, ".eE"):
		if n, ok := floatOf(value, 64); ok {
			return strconv.AppendFloat(dst, n, 'e', -1, 64)
		}
	}
	return append(dst, value...)
}

func isNumber(value []byte) bool { return value[0] == '-' || '0' <= value[0] && value[0] <= '9' }

func startsWithNumber(array []byte) bool { return isNumber(rawjson.Trim(array[1:])) }

// compareValues sorts as an index does: numbers by size, and strings by their bytes.
func compareValues(a, b []byte) int {
	if isNumber(a) != isNumber(b) {
		return cmp.Compare(a[0], b[0])
	}
	if isNumber(a) {
		x, _ := floatOf(a, 64)
		y, _ := floatOf(b, 64)
		return cmp.Or(cmp.Compare(x, y), bytes.Compare(a, b))
	}
	return cmp.Or(cmp.Compare(a[0], b[0]), bytes.Compare(textOf(a), textOf(b)))
}

func asKeyword(value []byte) []byte {
	switch {
	case len(value) == 0 || value[0] == '{':
		return nil
	case value[0] == '"' && bytes.IndexByte(value, '\\') < 0:
		return value
	}
	return appendString(nil, textOf(value))
}

func floatOf(value []byte, bits int) (float64, bool) {
	n, err := strconv.ParseFloat(string(bytes.TrimSpace(textOf(value))), bits)
	return n, err == nil && !math.IsInf(n, 0) && !math.IsNaN(n)
}

func asInteger(value []byte) []byte {
	if n, err := strconv.ParseInt(string(textOf(value)), 10, 64); err == nil {
		return strconv.AppendInt(nil, n, 10)
	}
	if n, err := strconv.ParseUint(string(textOf(value)), 10, 64); err == nil {
		return strconv.AppendUint(nil, n, 10)
	}
	if n, ok := floatOf(value, 64); ok && math.Abs(n) < math.MaxInt64 {
		return strconv.AppendInt(nil, int64(n), 10)
	}
	return nil
}

// rounded reads a number of so many bits, and then rounds it further unless round is nil.
func rounded(bits int, round func(float64) float64) conversion {
	return func(value []byte) []byte {
		n, ok := floatOf(value, bits)
		if ok && round != nil {
			n = round(n)
		}
		if !ok || math.IsInf(n, 0) || math.IsNaN(n) {
			return nil
		}
		return strconv.AppendFloat(nil, n, 'e', -1, bits)
	}
}

// toHalf rounds to the 11 significant bits of a half float, of which the smallest have fewer.
func toHalf(n float64) float64 {
	const significant, leastExponent, largest = 11, -13, 65504
	_, exponent := math.Frexp(n)
	shift := significant - max(exponent, leastExponent)
	if n = math.Ldexp(math.RoundToEven(math.Ldexp(n, shift)), -shift); math.Abs(n) > largest {
		return math.Inf(1)
	}
	return n
}

func asBoolean(value []byte) []byte {
	switch text := textOf(value); string(text) {
	case "true", "false":
		return text
	case "":
		return []byte("false")
	}
	return nil
}

func asAddress(value []byte) []byte {
	address, err := netip.ParseAddr(string(textOf(value)))
	if err != nil {
		return nil
	}
	return appendString(nil, address.Unmap().WithZone("").AppendTo(nil))
}
