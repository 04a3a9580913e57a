package rebuilt

import (
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/esferry/esferry/internal/rawjson"
)

// rangeOf converts ranges of the type in bounds. The server keeps their first and their last value.
func rangeOf(bounds rule) conversion {
	inside := boundOf(bounds)
	return func(value []byte) []byte {
		ends := map[bool][]byte{false: []byte("null"), true: []byte("null")} // by whether it is the upper one
		if network, err := netip.ParsePrefix(string(textOf(value))); err == nil {
			ends[false], ends[true] = fmt.Appendf(nil, `"%v"`, network.Masked().Addr()), fmt.Appendf(nil, `"%v"`, lastIn(network))
		} else if value[0] != '{' {
			return nil
		}
		for name, bound := range rawjson.Members(value) {
			if bound[0] == 'n' {
				continue
			}
			upper := strings.HasPrefix(string(name), "l")
			if ends[upper] = inside(bound, upper, string(name) == "gt" || string(name) == "lt"); ends[upper] == nil {
				return nil
			}
		}
		return fmt.Appendf(nil, `{"gte":%s,"lte":%s}`, ends[false], ends[true])
	}
}

func lastIn(network netip.Prefix) netip.Addr {
	octets := network.Addr().AsSlice()
	for bit := network.Bits(); bit < 8*len(octets); bit++ {
		octets[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(octets)
	return last
}

// boundOf gives the value at a bound, or beside an open one, that is inside the range.
func boundOf(r rule) func(bound []byte, upper, open bool) []byte {
	convert, dates := r.conversion(), datesOf(r)
	return func(bound []byte, upper, open bool) []byte {
		step := 0
		if open && upper {
			step = -1
		} else if open {
			step = 1
		}
		kept := convert(bound)
		if kept == nil || step == 0 && r.kind != "date" {
			return kept
		}
		switch r.kind {
		case "date":
			t, _ := dates.parse(bound)
			if upper != open { // lte and gt go to the end of what they leave unsaid
				t = t.Add(unsaid(textOf(bound)))
			}
			return dates.spell(t.Add(time.Duration(step) * time.Millisecond))
		case "ip":
			address, _ := netip.ParseAddr(string(textOf(kept)))
			if upper {
				return fmt.Appendf(nil, `"%v"`, address.Prev())
			}
			return fmt.Appendf(nil, `"%v"`, address.Next())
		case "float":
			n, _ := floatOf(kept, 32)
			return strconv.AppendFloat(nil, float64(math.Nextafter32(float32(n), float32(math.Inf(step)))), 'e', -1, 32)
		case "double":
			n, _ := floatOf(kept, 64)
			return strconv.AppendFloat(nil, math.Nextafter(n, math.Inf(step)), 'e', -1, 64)
		}
		n, _ := strconv.ParseInt(string(kept), 10, 64)
		return strconv.AppendInt(nil, n+int64(step), 10)
	}
}

var dateParts = regexp.MustCompile(`^\d{4}[-/]\d\d(?:[-/]\d\d)?(?:[T ](\d\d)(:\d\d)?(:\d\d)?([.,]\d)?)?`)

// unsaid is the time from a date to the last millisecond that has the same parts.
func unsaid(date []byte) time.Duration {
	for i, part := range dateParts.FindSubmatch(date) {
		if part == nil {
			return (day + unit(i-1)).length() - time.Millisecond
		}
	}
	return 0
}
