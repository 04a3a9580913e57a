package format

import (
	"bytes"
	"strings"
	"time"
)

const isoDayLength = len(time.DateOnly)

// isISODate reports whether text is a date, with or without a time, that the
// server's default date format takes.
func isISODate(text []byte) bool {
	if len(text) < isoDayLength || text[4] != '-' || text[7] != '-' {
		return false
	}
	year, month, day := fixedNumber(text[:4]), fixedNumber(text[5:7]), fixedNumber(text[8:10])
	clock := text[isoDayLength:]
	return isDay(year, month, day) && (len(clock) == 0 || clock[0] == 'T' && isISOClock(clock[1:]))
}

// fixedNumber is the value of a few digits, or -1.
func fixedNumber(digits []byte) int {
	value := 0
	for _, c := range digits {
		if !isDigit(c) {
			return -1
		}
		value = 10*value + int(c-'0')
	}
	return value
}

func isDay(year, month, day int) bool {
	if year < 0 || month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= 28 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day
}

// cutPair removes a prefix and two digits that are at most limit.
func cutPair(text []byte, prefix string, limit int) ([]byte, bool) {
	rest, found := bytes.CutPrefix(text, []byte(prefix))
	if !found || len(rest) < 2 || uint(fixedNumber(rest[:2])) > uint(limit) {
		return text, false
	}
	return rest[2:], true
}

// isISOClock takes 15:04, with seconds, their fraction and a zone as options.
func isISOClock(text []byte) bool {
	text, hours := cutPair(text, "", 23)
	text, minutes := cutPair(text, ":", 59)
	if !hours || !minutes {
		return false
	}
	text, seconds := cutPair(text, ":", 59)
	if seconds && len(text) > 0 && text[0] == '.' {
		var fraction []byte
		if fraction, text = cutDigits(text[1:]); len(fraction) == 0 || len(fraction) > 9 {
			return false
		}
	}
	if len(text) == 0 || string(text) == "Z" {
		return true
	}
	if text[0] != '+' && text[0] != '-' {
		return false
	}
	text, hours = cutPair(text[1:], "", 17)
	if rest, found := cutPair(text, ":", 59); found {
		text = rest
	} else {
		text, _ = cutPair(text, "", 59)
	}
	return hours && len(text) == 0
}

// appendDate appends a date as an ISO 8601 string, which is how it stays if it is one.
func appendDate(dst, text []byte, order reading) ([]byte, bool) {
	if isISODate(text) {
		return append(append(append(dst, '"'), text...), '"'), true
	}
	year, month, day, clock := cutDay(text, order)
	if !isDay(year, month, day) {
		return dst, false
	}
	out := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).AppendFormat(append(dst, '"'), time.DateOnly)
	if len(clock) > 0 {
		var fits bool
		if out, fits = appendClock(append(out, 'T'), clock); !fits {
			return dst, false
		}
	}
	return append(out, '"'), true
}

// cutDay reads three parts, of which the year has four digits. It returns a
// month of zero for anything else.
func cutDay(text []byte, order reading) (year, month, day int, rest []byte) {
	var parts [3][]byte
	var marks [2]byte
	for i := range parts {
		n := 0
		for n < len(text) && n < len("September") && (isDigit(text[n]) || text[n]|0x20 >= 'a' && text[n]|0x20 <= 'z') {
			n++
		}
		if parts[i], text = text[:n], text[n:]; n == 0 {
			return 0, 0, 0, nil
		}
		if i < len(marks) {
			if text = bytes.TrimPrefix(text, []byte(",")); len(text) == 0 || strings.IndexByte("-/. ", text[0]) < 0 {
				return 0, 0, 0, nil
			}
			marks[i], text = text[0], text[1:]
		}
	}
	y, m, d := parts[2], parts[1], parts[0]
	switch {
	case len(d) == 4 && isDigit(d[0]):
		if y, d = d, y; marks[0] == '.' && len(m)+len(d) < 4 { // 2024.1.2 is a version
			return 0, 0, 0, nil
		}
	case !isDigit(d[0]), isDigit(m[0]) && order == monthFirst && marks[0] != '.':
		m, d = d, m
	}
	if marks[0] != marks[1] || len(y) != 4 || len(d) > 2 {
		return 0, 0, 0, nil
	}
	if !isDigit(m[0]) {
		month = monthNamed(m)
	} else if len(m) <= 2 && marks[0] != ' ' {
		month = fixedNumber(m)
	}
	return fixedNumber(y), month, fixedNumber(d), text
}

// monthNamed takes an English name or its first three letters.
func monthNamed(name []byte) int {
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); strings.EqualFold(string(name), full) || strings.EqualFold(string(name), full[:3]) {
			return int(month)
		}
	}
	return 0
}

// appendClock appends the time of day that follows a date after a space.
func appendClock(dst, text []byte) ([]byte, bool) {
	text, spaced := bytes.CutPrefix(text, []byte(" "))
	if !spaced {
		return dst, false
	}
	if isISOClock(text) {
		return append(dst, text...), true
	}
	for _, layouts := range [][2]string{
		{"15:04:05", "15:04:05.999999999"},
		{"15:04", "15:04"},
		{"3:04:05 PM", "15:04:05.999999999"},
		{"3:04 PM", "15:04"},
	} {
		if clock, err := time.Parse(layouts[0], strings.ToUpper(string(text))); err == nil {
			return clock.AppendFormat(dst, layouts[1]), true
		}
	}
	return dst, false
}
