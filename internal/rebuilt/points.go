package rebuilt

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

// asPoint gives the corner of the cell, about a centimetre wide, that the index has for a point.
func asPoint(value []byte) []byte {
	lat, lon, ok := readPoint(value)
	if !ok {
		return nil
	}
	// An index that ignores malformed values carries a point over the pole or the date line.
	if lat = math.Remainder(lat, 360); math.Abs(lat) > 90 {
		lat, lon = math.Copysign(180, lat)-lat, lon+180
	}
	if math.Abs(lon) > 180 {
		if lon = math.Remainder(lon, 360); lon == -180 {
			lon = 180
		}
	}
	return fmt.Appendf(nil, `{"lat":%v,"lon":%v}`, onGrid(lat, 90), onGrid(lon, 180))
}

// onGrid rounds down to one of the 2^32 steps from -limit to limit.
func onGrid(degrees, limit float64) float64 {
	step := limit / (1 << 31)
	return float64(int32(min(math.Floor(degrees/step), math.MaxInt32))) * step
}

func readPoint(value []byte) (lat, lon float64, ok bool) {
	var parts [][]byte // the longitude first
	switch value[0] {
	case '[':
		parts = slices.Collect(rawjson.Elements(value))
	case '{':
		for _, name := range []string{"coordinates", "geohash"} {
			if inner := rawjson.Member(value, name); inner != nil {
				return readPoint(inner)
			}
		}
		parts = [][]byte{rawjson.Member(value, "lon"), rawjson.Member(value, "lat")}
	case '"':
		text := rawjson.Unquote(value)
		if name, inside, found := bytes.Cut(text, []byte("(")); found && bytes.EqualFold(bytes.TrimSpace(name), []byte("point")) {
			parts = bytes.Fields(bytes.TrimRight(inside, ") "))
		} else if parts = bytes.Split(text, []byte(",")); len(parts) == 1 {
			return readGeohash(text)
		} else {
			parts[0], parts[1] = parts[1], parts[0]
		}
	}
	if len(parts) < 2 {
		return 0, 0, false
	}
	lon, hasLon := floatOf(parts[0], 64)
	lat, hasLat := floatOf(parts[1], 64)
	return lat, lon, hasLat && hasLon
}

// readGeohash gives the south-western corner of a cell. Its bits halve the longitude and the latitude in turn.
func readGeohash(hash []byte) (lat, lon float64, ok bool) {
	const alphabet, longest = "0123456789bcdefghjkmnpqrstuvwxyz", 12
	corner, size := [2]float64{-180, -90}, [2]float64{360, 180}
	for i, letter := range hash[:min(len(hash), longest)] {
		bits := strings.IndexByte(alphabet, letter)
		if bits < 0 {
			return 0, 0, false
		}
		for bit := range 5 {
			axis := (5*i + bit) % 2
			size[axis] /= 2
			corner[axis] += size[axis] * float64(bits>>(4-bit)&1)
		}
	}
	return corner[1], corner[0], len(hash) > 0
}
