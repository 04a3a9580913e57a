package format

import (
	"bytes"
	"net/netip"
	"strconv"

	"github.com/esferry/esferry/internal/rawjson"
)

// reading is one way to understand the cells of a column.
type reading int

const (
	structured  reading = iota // JSON arrays and objects
	boolean                    // true and false, in any letter case
	pointNumber                // 1,234.5
	commaNumber                // 1.234,5
	dayFirst                   // 31/01/2024, and the dates that leave no doubt
	monthFirst                 // 1/31/2024, and the same
	plainText                  // every cell fits
)

// convert appends the JSON value of a cell that is not empty, and reports
// whether the cell fits.
func (r reading) convert(dst, text []byte) ([]byte, bool) {
	if (text[0] == '[' || text[0] == '{') && r.takesJSON(text) {
		return append(dst, rawjson.OneLine(text)...), true
	}
	switch r {
	case boolean:
		for _, word := range []string{"true", "false"} {
			if len(text) == len(word) && bytes.EqualFold(text, []byte(word)) {
				return append(dst, word...), true
			}
		}
	case pointNumber:
		return appendNumber(dst, text, '.', ',')
	case commaNumber:
		return appendNumber(dst, text, ',', '.')
	case dayFirst, monthFirst:
		return appendDate(dst, text, r)
	case plainText:
		return appendString(dst, unguard(text)), true
	}
	return dst, false
}

// takesJSON reports whether a cell is JSON that belongs in the column. Beside
// single values that is an array of their like, since any field may hold several.
func (r reading) takesJSON(text []byte) bool {
	if last := text[len(text)-1]; last != ']' && last != '}' || rawjson.Check(text) != nil {
		return false
	}
	if r == structured || text[0] == '{' {
		return r == structured
	}
	for element := range rawjson.Elements(text) {
		var like bool
		switch element[0] {
		case 'n':
			like = true
		case '"':
			like = r == plainText || (r == dayFirst || r == monthFirst) && isISODate(rawjson.Unquote(element))
		case 't', 'f':
			like = r == boolean
		case '{', '[':
		default:
			like = r == pointNumber || r == commaNumber
		}
		if !like {
			return false
		}
	}
	return true
}

// isValue reports whether text is a number or a date.
func isValue(text []byte) bool {
	for r := pointNumber; r <= monthFirst && len(text) > 0; r++ {
		if _, fits := r.convert(nil, text); fits {
			return true
		}
	}
	return false
}

// isQuantity reports whether a number has marks that a list such as 101,102 or
// an IP address would not have.
func isQuantity(number []byte) bool {
	isMark := func(c rune) bool { return c == '.' || c == ',' }
	if !bytes.ContainsFunc(number, isMark) {
		return false
	}
	if _, err := netip.ParseAddr(string(number)); err == nil || len(number) == len("192.168.001.001") && bytes.Count(number, []byte(".")) == 3 {
		return false
	}
	for part := range bytes.FieldsFuncSeq(number, isMark) {
		if len(part) != 3 || fixedNumber(part) < 100 {
			return true
		}
	}
	return bytes.Contains(number, []byte(".")) && bytes.Contains(number, []byte(","))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cutDigits splits text after its leading digits.
func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// cutGroupMark removes what may stand between thousands. A plain space is not
// among them, as it would make numbers of telephone numbers.
func cutGroupMark(text []byte, mark byte) ([]byte, bool) {
	if len(text) == 0 || text[0] == mark {
		return text[min(len(text), 1):], len(text) > 0
	}
	if rest, found := bytes.CutPrefix(text, []byte("\u00a0")); found {
		return rest, true
	}
	return bytes.CutPrefix(text, []byte("\u202f"))
}

// appendNumber respells a number as JSON, digit for digit. A leading zero or
// plus sign makes a code, not a number.
func appendNumber(dst, text []byte, decimalMark, groupMark byte) ([]byte, bool) {
	out := dst
	if text[0] == '-' {
		out, text = append(out, '-'), text[1:]
	} else if rest, found := bytes.CutPrefix(text, []byte("−")); found {
		out, text = append(out, '-'), rest
	}
	whole, text := cutDigits(text)
	switch {
	case len(whole) == 0 && len(text) > 0 && text[0] == decimalMark:
		out = append(out, '0')
	case len(whole) == 0, len(whole) > 1 && whole[0] == '0':
		return dst, false
	}
	out = append(out, whole...)
	for {
		rest, grouped := cutGroupMark(text, groupMark)
		if !grouped {
			break
		}
		var group []byte
		if group, text = cutDigits(rest); len(group) != 3 || len(whole) > 3 || whole[0] == '0' {
			return dst, false
		}
		out = append(out, group...)
	}
	if len(text) > 0 && text[0] == decimalMark {
		var fraction []byte
		if fraction, text = cutDigits(text[1:]); len(fraction) == 0 {
			return dst, false
		}
		out = append(append(out, '.'), fraction...)
	}
	if len(text) == 0 {
		return out, true
	}
	if text[0] != 'e' && text[0] != 'E' {
		return dst, false
	}
	if _, rest := cutDigits(bytes.TrimLeft(text[1:], "+-")); len(rest) > 0 {
		return dst, false
	}
	// A code such as 12E345 is out of any server's range.
	out = append(out, text...)
	if _, err := strconv.ParseFloat(string(out[len(dst):]), 64); err != nil {
		return dst, false
	}
	return out, true
}

// isFormula reports whether a spreadsheet would run text, or whether it looks
// like such a text behind apostrophes. Both get one more when they are written.
func isFormula(text []byte) bool {
	for _, c := range text {
		if c != '\'' {
			return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r'
		}
	}
	return false
}

// unguard takes off the apostrophe that kept text from being run.
func unguard(text []byte) []byte {
	if len(text) > 0 && text[0] == '\'' && isFormula(text) {
		return text[1:]
	}
	return text
}
