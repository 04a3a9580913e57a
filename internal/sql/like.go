package sql

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// likePattern is the right side of LIKE. Letter case counts, as in standard SQL.
type likePattern struct {
	expression *regexp.Regexp
	wildcard   string // for the server
	plain      string // the only text that fits, if there is no % or _
	isPlain    bool
}

const longestPattern = 10000

func parseLike(pattern, escape string) (likePattern, error) {
	if len(pattern) > longestPattern {
		return likePattern{}, errors.New("a LIKE pattern may have 10,000 bytes at most")
	}
	if utf8.RuneCountInString(escape) > 1 {
		return likePattern{}, errors.New("ESCAPE takes one character")
	}
	var expression, wildcard, plain strings.Builder
	p, escaped := likePattern{isPlain: true}, false
	for _, r := range pattern {
		switch char := string(r); {
		case !escaped && char == escape:
			escaped = true
		case !escaped && r == '%':
			expression.WriteString(".*")
			wildcard.WriteByte('*')
			p.isPlain = false
		case !escaped && r == '_':
			expression.WriteByte('.')
			wildcard.WriteByte('?')
			p.isPlain = false
		default:
			if strings.ContainsRune(`*?\`, r) {
				wildcard.WriteByte('\\')
			}
			expression.WriteString(regexp.QuoteMeta(char))
			wildcard.WriteString(char)
			plain.WriteString(char)
			escaped = false
		}
	}
	if escaped {
		return likePattern{}, errors.New("the LIKE pattern ends with its escape character")
	}
	var err error
	p.wildcard, p.plain = wildcard.String(), plain.String()
	p.expression, err = regexp.Compile(`(?s)^` + expression.String() + `$`)
	return p, err
}
