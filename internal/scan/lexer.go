package scan

import (
	"bytes"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/rawjson"
)

// lexer walks a search reply once, without copying. The server echoes each
// source as it was sent, so the text is JSON plus what the server lets pass:
// comments, a byte order mark, and bytes that are not UTF-8. JSON libraries
// stop at those or lose their place.
//
// After the first error it stands at the end of the text, where all loops end.
type lexer struct {
	text []byte
	at   int
	err  error
	// commented is set whenever a comment inside a value is passed.
	commented bool
}

const byteOrderMark = "\xef\xbb\xbf"

func (l *lexer) fail(expected string) {
	if l.err == nil {
		l.err = fmt.Errorf("expected %s at byte %d of %d", expected, l.at, len(l.text))
	}
	l.at = len(l.text)
}

// peek moves to the next token and returns its first byte, or zero at the end.
func (l *lexer) peek() byte {
	for l.at < len(l.text) {
		switch c := l.text[l.at]; {
		case c <= ' ':
			l.at++
		case c == '/':
			l.skipComment()
		case c == byteOrderMark[0] && bytes.HasPrefix(l.text[l.at:], []byte(byteOrderMark)):
			l.at += len(byteOrderMark)
		default:
			return c
		}
	}
	return 0
}

func (l *lexer) take(token byte) bool {
	if l.peek() != token {
		return false
	}
	l.at++
	return true
}

func (l *lexer) expect(token byte) {
	if !l.take(token) {
		l.fail(string(token))
	}
}

// object calls member with each key, and member must pass the value.
func (l *lexer) object(member func(key []byte)) {
	l.expect('{')
	for more := l.peek() != '}'; more; more = l.take(',') {
		key := l.quoted()
		if l.expect(':'); l.err != nil {
			return
		}
		member(key[1 : len(key)-1])
	}
	l.expect('}')
}

// array calls element for each one, and element must pass it.
func (l *lexer) array(element func()) {
	l.expect('[')
	for more := l.peek() != ']'; more && l.err == nil; more = l.take(',') {
		element()
	}
	l.expect(']')
}

// quoted passes a string and returns it with its quotes.
func (l *lexer) quoted() []byte {
	if l.peek() != '"' {
		l.fail("a string")
		return nil
	}
	start := l.at
	l.skipString()
	return l.text[start:l.at]
}

// string passes a string and decodes it. It returns likely, with no allocation, if that is the value.
func (l *lexer) string(likely string) string {
	quoted := l.quoted()
	if l.err != nil {
		return ""
	}
	if bytes.IndexByte(quoted, '\\') >= 0 {
		return gjson.ParseBytes(quoted).Str
	}
	if plain := quoted[1 : len(quoted)-1]; string(plain) != likely {
		return string(plain)
	}
	return likely
}

// value passes any value and returns its text.
func (l *lexer) value() []byte {
	first := l.peek()
	start := l.at
	switch first {
	case '"':
		l.skipString()
	case '{', '[':
		l.skipNested()
	default:
		for l.at < len(l.text) && l.text[l.at] > ' ' && l.text[l.at] != ',' && !structural[l.text[l.at]] {
			l.at++
		}
		if l.at == start {
			l.fail("a value")
		}
	}
	return l.text[start:l.at:l.at]
}

// upTo passes the text before the next marker, and returns it.
func (l *lexer) upTo(marker string) []byte {
	passed, _, found := bytes.Cut(l.text[l.at:], []byte(marker))
	if l.at += len(passed); !found {
		l.fail(marker)
	}
	return passed
}

var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, '/': true}

func (l *lexer) skipNested() {
	text := l.text
	for at, depth := l.at, 0; at < len(text); {
		c := text[at]
		switch {
		case !structural[c]:
			at++
		case c == '"':
			at = rawjson.StringEnd(text, at)
		case c == '/':
			l.at, l.commented = at, true
			l.skipComment()
			at = l.at
		case c == '{' || c == '[':
			at, depth = at+1, depth+1
		default:
			if at, depth = at+1, depth-1; depth == 0 {
				l.at = at
				return
			}
		}
	}
	l.fail("the end of a value")
}

func (l *lexer) skipString() {
	if end := rawjson.StringEnd(l.text, l.at); end <= len(l.text) {
		l.at = end
	} else {
		l.fail("the end of a string")
	}
}

func (l *lexer) skipComment() {
	rest, length := l.text[l.at:], -1
	if body, ok := bytes.CutPrefix(rest, []byte("//")); ok {
		length = bytes.IndexAny(body, "\r\n")
	} else if body, ok := bytes.CutPrefix(rest, []byte("/*")); ok {
		if length = bytes.Index(body, []byte("*/")); length >= 0 {
			length += len("*/")
		}
	}
	if length < 0 {
		l.fail("a whole comment")
		return
	}
	l.at += len("//") + length
}

// withoutComments copies a value that the lexer has passed.
func withoutComments(value []byte) []byte {
	l := lexer{text: value}
	plain := make([]byte, 0, len(value))
	for l.at < len(value) {
		start := l.at
		switch value[start] {
		case '/':
			l.skipComment()
			continue
		case '"':
			l.skipString()
		default:
			l.at++
		}
		plain = append(plain, value[start:l.at]...)
	}
	return plain
}
