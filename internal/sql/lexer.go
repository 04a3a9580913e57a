package sql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a fault in a statement, with its place.
type Error struct {
	Line, Column int // from 1, in characters
	Problem      string
	excerpt      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("SQL, line %d, column %d: %s\n%s", e.Line, e.Column, e.Problem, e.excerpt)
}

func errorAt(text string, offset int, format string, args ...any) *Error {
	const reach = 60 // characters shown on each side
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	rest, _, _ := strings.Cut(text[offset:], "\n")
	before, after := []rune(text[start:offset]), []rune(rest)
	e := &Error{Line: strings.Count(text[:start], "\n") + 1, Column: len(before) + 1, Problem: fmt.Sprintf(format, args...)}
	before, after = before[max(len(before)-reach, 0):], after[:min(len(after), reach)]
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, string(before)+string(after))
	e.excerpt = "  " + line + "\n  " + strings.Repeat(" ", len(before)) + "^"
	return e
}

type tokenKind int

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenName // in double quotes or backticks
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	kind       tokenKind
	text       string // without quotes
	start, end int
}

// is reports whether the token is this keyword, in any letter case, or this symbol.
func (t token) is(text string) bool {
	return (t.kind == tokenWord || t.kind == tokenSymbol) && strings.EqualFold(t.text, text)
}

// lexer reads one token ahead. It and the parser report a fault by a panic
// with an *Error, which Parse turns into its result.
type lexer struct {
	text  string
	token token
}

func (l *lexer) failAt(offset int, format string, args ...any) {
	panic(errorAt(l.text, offset, format, args...))
}

// advance returns the current token and reads the next.
func (l *lexer) advance() token {
	current := l.token
	l.token = l.scan(current.end)
	return current
}

func (l *lexer) peek() token { return l.scan(l.token.end) }

func (l *lexer) scan(offset int) token {
	start := l.skipBlanks(offset)
	rest := l.text[start:]
	first, size := utf8.DecodeRuneInString(rest)
	kind := tokenSymbol
	switch {
	case rest == "":
		kind = tokenEnd
	case first == '\'':
		return l.scanQuoted(tokenString, start)
	case first == '"' || first == '`':
		return l.scanQuoted(tokenName, start)
	case numberLength(rest) > 0:
		kind, size = tokenNumber, numberLength(rest)
	case isWordPart(first):
		kind, size = tokenWord, prefixLength(rest, isWordPart)
	case strings.ContainsRune("‘’“”", first):
		l.failAt(start, "%c is a typographic quote: write 'text' and \"name\" with straight ones", first)
	case len(rest) > 1 && slices.Contains([]string{"<=", ">=", "<>", "!=", "=="}, rest[:2]):
		size = 2
	}
	return token{kind: kind, text: rest[:size], start: start, end: start + size}
}

func (l *lexer) skipBlanks(offset int) int {
	for {
		offset += prefixLength(l.text[offset:], func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		switch rest := l.text[offset:]; {
		case strings.HasPrefix(rest, "--"):
			offset += prefixLength(rest, func(r rune) bool { return r != '\n' })
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				l.failAt(offset, "this comment is never closed")
			}
			offset += length + len("/**/")
		default:
			return offset
		}
	}
}

// scanQuoted reads up to the closing quote. A doubled quote stands for one.
func (l *lexer) scanQuoted(kind tokenKind, start int) token {
	quote := l.text[start : start+1]
	for end := start + 1; ; end++ {
		length := strings.Index(l.text[end:], quote)
		if length < 0 {
			l.failAt(start, "this %s is never closed; inside quotes, write it twice", quote)
		}
		if end += length + 1; !strings.HasPrefix(l.text[end:], quote) {
			return token{kind: kind, text: strings.ReplaceAll(l.text[start+1:end-1], quote+quote, quote), start: start, end: end}
		}
	}
}

// bare reads the current token anew, as the longest run of characters that belong.
func (l *lexer) bare(belongs func(rune) bool) string {
	start := l.token.start
	l.token.end = start + prefixLength(l.text[start:], belongs)
	return l.text[start:l.advance().end]
}

func isWordPart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_' || r == '@' || r == '$'
}

func prefixLength(text string, belongs func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, belongs))
}

var unsignedNumber = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

// numberLength is zero unless text starts with a number that is not the start of a word.
func numberLength(text string) int {
	if text[0] != '.' && (text[0] < '0' || text[0] > '9') {
		return 0
	}
	length := len(unsignedNumber.FindString(text))
	if next, _ := utf8.DecodeRuneInString(text[length:]); isWordPart(next) {
		return 0
	}
	return length
}
