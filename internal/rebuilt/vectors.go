package rebuilt

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/esferry/esferry/internal/rawjson"
)

// Vectors are the components of those vectors that no spelling can make alike. For
// the cosine, Elasticsearch stores a vector divided by its length, and multiplies
// it again for each read. That may move a component to the next float, every time.
type Vectors []byte

const (
	componentBytes = 4
	// mostDrift allows for two copies, each from one such index to the next.
	mostDrift = 2
)

// Near reports whether drift explains all that differs.
func (v Vectors) Near(other Vectors) bool {
	if len(v) != len(other) {
		return false
	}
	for i := 0; i < len(v); i += componentBytes {
		// Floats next to each other have bits that differ by one.
		if distance := int64(binary.BigEndian.Uint32(v[i:])) - int64(binary.BigEndian.Uint32(other[i:])); max(distance, -distance) > mostDrift {
			return false
		}
	}
	return true
}

func (w *writer) vector(f *field, written [][]byte) {
	if f.kind == "sparse_vector" {
		var objects [][]byte
		for _, value := range written {
			objects = f.appendValues(objects, value)
		}
		w.weights(objects)
		return
	}
	components := f.components(written[0])
	switch {
	case len(written) == 1 && written[0][0] == 'n':
	case components == nil || len(written) > 1:
		w.list(written, func(value []byte) { w.asItIs(unmapped, value) })
	case f.drifts && w.setsApart:
		w.out = strconv.AppendInt(w.out, int64(len(components)), 10)
		unused := f.unusedBits()
		if f.directionOnly {
			normalize(components)
			unused += 2 // that has rounded them once more
		}
		for _, component := range components {
			w.drifting = binary.BigEndian.AppendUint32(w.drifting, math.Float32bits(component)>>unused)
		}
	default:
		separator := byte('[')
		for _, component := range components {
			w.out, separator = strconv.AppendFloat(append(w.out, separator), float64(component), 'e', -1, 32), ','
		}
		w.out = append(w.out, ']')
	}
}

// normalize is for Elasticsearch 8, whose searches give most such vectors back with a length of one.
func normalize(components []float32) {
	squares := 0.0
	for _, component := range components {
		squares += float64(component) * float64(component)
	}
	for i, component := range components {
		components[i] = float32(float64(component) / math.Sqrt(squares))
	}
}

// unusedBits are those at the end of a float that the field does not keep.
func (f *field) unusedBits() int {
	if f.element == "bfloat16" {
		return 16
	}
	return 0
}

// components is nil for what is no dense vector.
func (f *field) components(value []byte) (components []float32) {
	if value[0] == '"' {
		components = f.decode(string(rawjson.Unquote(value)))
	} else if isArray(value) {
		for element := range rawjson.Elements(value) {
			n, ok := floatOf(element, 32)
			if !ok {
				return nil
			}
			components = append(components, float32(n))
		}
	}
	if unused := f.unusedBits(); unused > 0 {
		for i, component := range components {
			bits := math.Float32bits(component)
			bits += 1<<(unused-1) - 1 + bits>>unused&1 // to the nearest, and a tie to the even
			components[i] = math.Float32frombits(bits >> unused << unused)
		}
	}
	return components
}

// decode reads a vector in hex or in base64.
func (f *field) decode(text string) (components []float32) {
	floats := f.element == "float" || f.element == "bfloat16"
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != f.encodedBytes() {
		if raw, err = base64.StdEncoding.DecodeString(text); err != nil {
			return nil
		}
	}
	if floats && len(raw) == componentBytes*f.dimensions {
		for i := 0; i < len(raw); i += componentBytes {
			component := math.Float32frombits(binary.BigEndian.Uint32(raw[i:]))
			if n := float64(component); math.IsNaN(n) || math.IsInf(n, 0) {
				return nil
			}
			components = append(components, component)
		}
		return components
	}
	for _, b := range raw {
		components = append(components, float32(int8(b)))
	}
	return components
}

// encodedBytes is the length of a vector that is given as bytes.
func (f *field) encodedBytes() int {
	if f.element == "bit" {
		return f.dimensions / 8
	}
	return f.dimensions
}

// weights writes a sparse vector, whose index keeps nine significant bits of a token's largest weight.
func (w *writer) weights(objects [][]byte) {
	const unusedBits = 15
	var members []member
	isVector := true
	for _, object := range objects {
		isVector = isVector && object[0] == '{'
		for token, weight := range rawjson.Members(object) {
			_, isWeight := floatOf(weight, 32)
			members, isVector = append(members, member{token, weight}), isVector && isWeight
		}
	}
	if !isVector {
		w.list(objects, func(value []byte) { w.asItIs(unmapped, value) })
		return
	}
	if members == nil {
		return
	}
	w.members(members, func(_ []byte, weights [][]byte) {
		largest := 0.0
		for _, weight := range weights {
			n, _ := floatOf(weight, 32)
			largest = max(largest, n)
		}
		if kept := math.Float32frombits(math.Float32bits(float32(largest)) >> unusedBits << unusedBits); kept > 0 {
			w.out = strconv.AppendFloat(w.out, float64(kept), 'e', -1, 32)
		}
	})
}
