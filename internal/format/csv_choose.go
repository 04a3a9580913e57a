package format

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// proofs says for which readings some column leaves no doubt. One program
// saved the whole file, so they speak for the other columns too.
type proofs [plainText]bool

// only returns the one of two readings that is proven, or else plainText.
func (p *proofs) only(a, b reading) reading {
	switch {
	case p[a] == p[b]:
		return plainText
	case p[a]:
		return a
	}
	return b
}

func (s *survey) decide() {
	var proven proofs
	for i := range s.evidence {
		e := &s.evidence[i]
		point, comma := e.allFit(pointNumber), e.allFit(commaNumber)
		proven[pointNumber] = proven[pointNumber] || point && !comma && e.point.line != 0
		// Between commas, a quoted 1,2 is as likely a list.
		proven[commaNumber] = proven[commaNumber] || comma && !point && e.comma.line != 0 && (s.separator != ',' || e.point.line != 0)
		proven[dayFirst] = proven[dayFirst] || e.allFit(dayFirst) && !e.allFit(monthFirst)
		proven[monthFirst] = proven[monthFirst] || e.allFit(monthFirst) && !e.allFit(dayFirst)
	}
	for i, name := range s.names {
		e := &s.evidence[i]
		if name == "" && e.filled == 0 || s.isMetadata(i) {
			continue
		}
		c := column{name: s.nameOf(i), at: i, holdsJSON: e.lists+e.trials[structured].fits > 0, longestDate: e.longestDate}
		if c.reading = s.choose(&c, e, &proven); c.reading != plainText {
			c.field = e.trials[c.reading].field
		} else if e.filled > 0 {
			c.field.kinds = kindText
		}
		c.field.declared = true
		s.columns = append(s.columns, c)
	}
}

// choose falls back on text, which changes no value, and says why where the
// user may have expected more.
func (s *survey) choose(c *column, e *evidence, proven *proofs) reading {
	asText := func(cause sighting, why string) reading {
		c.doubt = s.remark(cause.line, fmt.Sprintf("column %q is kept as text, because %q %s", c.name, cause.text, why))
		return plainText
	}
	switch {
	case e.filled == 0:
		return plainText
	case e.allFit(structured):
		return structured
	case s.bare && s.bareCells && e.quoted+e.lists >= e.filled:
		return plainText // the file quotes only what it means as text
	case e.allFit(boolean):
		return boolean

	case e.allFit(pointNumber) || e.allFit(commaNumber):
		if r := s.chooseNumber(e, proven); r != plainText && !e.mayBeList(r) {
			return r
		}
		return asText(cmp.Or(e.comma, e.point), "is ambiguous: it may have decimals or thousands, or be a list or an address; write numbers as 1234.50")

	case e.allFit(dayFirst) && e.allFit(monthFirst) && e.twoDates.line != 0:
		if r := proven.only(dayFirst, monthFirst); r != plainText {
			return r
		}
		return asText(e.twoDates, "is ambiguous: the day or the month may come first; write dates as 2024-01-31")
	case e.allFit(dayFirst):
		return dayFirst
	case e.allFit(monthFirst):
		return monthFirst
	}

	first := e.trials[pointNumber].misfit
	if parts := amount().FindStringSubmatch(first.text); parts != nil && parts[1] != strings.TrimSpace(first.text) && isValue([]byte(parts[1])) {
		return asText(first, "has a unit or an accountant's sign beside its number")
	}
	likeliest := pointNumber
	for r := commaNumber; r < plainText; r++ {
		if e.trials[r].fits > e.trials[likeliest].fits {
			likeliest = r
		}
	}
	t := &e.trials[likeliest]
	if _, rest := cutDigits([]byte(t.misfit.text)); len(rest) == 0 || 2*t.fits < min(e.filled, trialCells) {
		return plainText // codes such as 00501, or ordinary text
	}
	if likeliest == dayFirst || likeliest == monthFirst {
		return asText(t.misfit, "is not a date like the other cells")
	}
	return asText(t.misfit, "is not a number like the other cells")
}

// amount matches such as $5, 5 %, 3.5 kg, (7.50) and 7.50-, and captures the number.
var amount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[(%\p{Sc}\p{Zs}]*([-−]?[\d.,\x{a0}\x{202f}]*\d)(?:[-)%\p{Sc}\p{Zs}]*|\p{Zs}\pL{1,3})$`)
})

// mayBeList reports whether r takes marks for thousands with nothing in the
// column to bear that out. Other columns show only which mark is the decimal one.
func (e *evidence) mayBeList(r reading) bool {
	if r == pointNumber {
		return e.comma.line != 0 && !e.quantity
	}
	return e.point.line != 0 && !e.quantity
}

// chooseNumber settles what points and commas mean, or returns plainText.
func (s *survey) chooseNumber(e *evidence, proven *proofs) reading {
	hasPoint, hasComma := e.point.line != 0, e.comma.line != 0
	switch {
	case !hasPoint && !hasComma:
		return pointNumber
	case !e.allFit(commaNumber) && proven[pointNumber]:
		return pointNumber
	case !e.allFit(pointNumber) && proven[commaNumber]:
		return commaNumber
	case !e.allFit(commaNumber) || !e.allFit(pointNumber):
		return plainText
	}
	// Every mark is followed by three digits.
	if r := proven.only(pointNumber, commaNumber); r != plainText {
		return r
	}
	// Spreadsheets separate with semicolons where the comma is the decimal mark.
	switch semicolons := s.separator == ';'; {
	case semicolons && !hasPoint:
		return commaNumber
	case !semicolons && !hasComma:
		return pointNumber
	}
	return plainText
}
