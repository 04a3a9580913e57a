package sql

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// A key is a value in a form whose bytes sort as the values do. No key is the
// start of another, so keys can be joined. Its first byte is its class.
type key string

const (
	classNullFirst byte = iota
	classBoolean
	classNumber
	classDate
	classText
	classOther // a value that is not of its column's type
	classNullLast
)

const (
	nullFirst = key(classNullFirst)
	nullLast  = key(classNullLast)
	falseKey  = key(classBoolean) + "\x00"
	trueKey   = key(classBoolean) + "\x01"
	otherKey  = key(classOther)
)

func (k key) comparesWith(other key) bool { return k[0] == other[0] && k != otherKey }

func booleanKey(b bool) key {
	if b {
		return trueKey
	}
	return falseKey
}

func textKey(text string) key {
	return key(classText) + key(strings.ReplaceAll(text, "\x00", "\x00\x01")) + "\x00\x00"
}

func dateKey(t time.Time) key {
	k := binary.BigEndian.AppendUint64(append(make([]byte, 0, 13), classDate), uint64(t.Unix())^1<<63)
	return key(binary.BigEndian.AppendUint32(k, uint32(t.Nanosecond())))
}

// number is an integer of any size if it is written as one, and otherwise a double.
type number struct {
	nearest float64
	integer *big.Int // set where doubles no longer tell integers apart
}

const exactIntegers = 1 << 53

func parseNumber(text string) (n number, ok bool) {
	text = strings.TrimSpace(text)
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(f, 0) || math.IsNaN(f) || strings.Contains(text, "_") {
		return number{}, false
	}
	if math.Abs(f) >= exactIntegers {
		if n.integer, ok = new(big.Int).SetString(text, 10); !ok {
			n.integer, _ = big.NewFloat(f).Int(nil)
		}
	}
	if f != 0 { // -0 is 0
		n.nearest = f
	}
	return n, true
}

// truncated drops the fraction, as an integer field does.
func (n number) truncated() *big.Int {
	if n.integer != nil {
		return n.integer
	}
	return big.NewInt(int64(n.nearest))
}

func (n number) key() key {
	k := append(make([]byte, 0, 9), classNumber)
	k = binary.BigEndian.AppendUint64(k, math.Float64bits(math.Abs(n.nearest))|1<<63)
	if n.integer != nil {
		magnitude := n.integer.Bytes() // at most 128 bytes, since a double holds it
		k = append(append(k, byte(len(magnitude))), magnitude...)
	}
	if n.nearest < 0 {
		invert(k[1:])
	}
	return key(k)
}

// invert reverses the order among keys.
func invert(k []byte) {
	for i := range k {
		k[i] = ^k[i]
	}
}
