package format

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

const (
	whitespace = " \t\r\n"
	lineSpace  = " \t\r"
	// maxLineNesting is how deep a line may start an object. Without a bound,
	// each of many cut lines would be followed to the end of the file.
	maxLineNesting = 64
)

// value is one top-level JSON value, or one element of a top-level array.
type value struct {
	text []byte // as it stands in the file
	line int
	err  error // why text is not a JSON object
	end  place
}

// splitter cuts JSON text into values. It takes JSON lines, pretty-printed
// documents and arrays of documents, in any mixture.
type splitter struct {
	w *window
	// arrays says that a top-level array holds documents. In JSON lines it is
	// a malformed line.
	arrays bool
	state  splitState
	// midLine is set when a value ended before its line did. The rest of such
	// a line may be the whole file, so it is not searched for its end.
	midLine bool
	// ahead holds the values that were peeked at, and err what followed them.
	ahead []value
	err   error
	// last is the last value that was dropped.
	last value
}

// splitState is stored in bookmarks by its number.
type splitState int

const (
	topLevel splitState = iota
	beforeElement
	afterElement
)

// peek returns the value i places ahead without consuming it.
func (s *splitter) peek(i int) (value, error) {
	for i >= len(s.ahead) {
		if s.err != nil {
			return value{}, s.err
		}
		v, err := s.split()
		if errors.Is(err, errWouldWait) {
			return value{}, err
		}
		if s.err = err; err == nil {
			v.end = place{s.w.offset(), s.w.line, s.state}
			s.ahead = append(s.ahead, v)
		}
	}
	return s.ahead[i], nil
}

// drop consumes n values that were peeked at.
func (s *splitter) drop(n int) {
	s.last = s.ahead[n-1]
	left := copy(s.ahead, s.ahead[n:])
	clear(s.ahead[left:])
	s.ahead = s.ahead[:left]
}

func (s *splitter) next() (value, error) {
	v, err := s.peek(0)
	if err == nil {
		s.drop(1)
	}
	return v, err
}

// malformed turns a value into a rejected record.
func (s *splitter) malformed(v value, cause error) Record {
	return Record{Body: v.text, Err: lineError(s.w.name, v.line, cause)}
}

func (s *splitter) split() (value, error) {
	w := s.w
	for {
		if ok, err := w.has(0); err != nil {
			return value{}, err
		} else if !ok && s.state != topLevel {
			return value{}, w.errorAt(0, errors.New("the file ends before its JSON array does"))
		} else if !ok {
			return value{}, io.EOF
		}
		switch c := w.data[0]; {
		case c == '\n':
			w.data, w.line, s.midLine = w.data[1:], w.line+1, false
		case c == ' ' || c == '\t' || c == '\r':
			w.data = w.data[1:]
		case s.state == topLevel && bytes.HasPrefix(w.data, []byte(utf8BOM)): // files joined with cat
			w.take(len(utf8BOM))
		case s.state == topLevel && c == '[' && s.arrays, s.state == afterElement && c == ',':
			w.take(1)
			s.state = beforeElement
		case s.state == topLevel:
			return s.document()
		case c == ']':
			w.take(1)
			s.state = topLevel
		case s.state == afterElement:
			return value{}, w.errorAt(0, errors.New("a comma or the end of the JSON array is missing"))
		default:
			return s.element()
		}
	}
}

// document reads a value that stands outside any array.
func (s *splitter) document() (value, error) {
	w := s.w
	if w.data[0] != '{' {
		end, err := w.lineEnd(0)
		if err != nil {
			return value{}, err
		}
		return s.cut(end), nil
	}
	if !s.midLine {
		if end := bytes.IndexByte(w.data, '\n'); end > 0 {
			if text := rawjson.Trim(w.data[:end]); rawjson.CheckObject(text) == nil {
				w.data = w.data[end:]
				return value{text: text[:len(text):len(text)], line: w.line}, nil
			}
		}
	}

	end, closed, err := s.extent()
	if err != nil {
		return value{}, err
	}
	if closed {
		// Anything but another document after it on its line may be the rest
		// of a document that closed too early.
		after, err := w.skip(end, lineSpace)
		if err != nil {
			return value{}, err
		}
		if after == len(w.data) || w.data[after] == '\n' || w.data[after] == '{' {
			first, rest, spans := bytes.Cut(w.data[:end], []byte{'\n'})
			if !spans || len(bytes.TrimRight(first, lineSpace)) == 1 || rawjson.CheckObject(w.data[:end]) == nil || !hasDocumentLine(rest) {
				s.midLine = true
				return s.cut(end), nil
			}
		}
	}
	if end, err = s.brokenExtent(); err != nil {
		return value{}, err
	}
	return s.cut(end), nil
}

// hasDocumentLine reports whether a line of text starts like a document.
func hasDocumentLine(text []byte) bool {
	return bytes.HasPrefix(text, []byte("{")) || bytes.Contains(text, []byte("\n{"))
}

// element reads a member of a top-level array.
func (s *splitter) element() (value, error) {
	end, closed, err := s.extent()
	if err != nil {
		return value{}, err
	}
	if !closed {
		cause := errors.New("an element of the JSON array is broken, and the next one cannot be found")
		if end == len(s.w.data) {
			cause = errors.New("the file ends inside an element of its JSON array")
		}
		return value{}, s.w.errorAt(0, cause)
	}
	s.state = afterElement
	return s.cut(end), nil
}

// cut consumes the first n bytes as a value.
func (s *splitter) cut(n int) value {
	line := s.w.line
	text := rawjson.Trim(s.w.take(n))
	return value{text: text[:len(text):len(text)], line: line, err: rawjson.CheckObject(text)}
}

// extent finds the end of the value at the start of the window by its quotes
// and brackets alone. It gives up, with closed false, where the value cannot
// go on: at a line break in a string, or at a line that starts an object
// where none may stand.
func (s *splitter) extent() (end int, closed bool, err error) {
	w := s.w
	var (
		depth     int
		inArray   uint64 // a bit for each open bracket, the innermost lowest
		inString  bool
		lineStart bool
		last      byte // the last byte that is not whitespace
	)
	for i := 0; ; {
		if ok, err := w.has(i); !ok {
			return len(w.data), false, err
		}
		for data := w.data; i < len(data); i++ {
			c := data[i]
			if inString {
				switch {
				case c == '\n':
					return i, false, nil
				case last == '\\':
					last = '"'
				case c == '\\':
					last = c
				case c == '"':
					inString = false
				default:
					for i+1 < len(data) && data[i+1] != '"' && data[i+1] != '\\' && data[i+1] != '\n' {
						i++
					}
				}
				continue
			}
			switch c {
			case '\n':
				lineStart = true
				continue
			case ' ', '\t', '\r':
				continue
			case '"':
				inString = true
			case '{':
				expected := last == ':' || inArray&1 == 1 && (last == '[' || last == ',')
				if lineStart && (!expected || depth >= maxLineNesting) {
					return i, false, nil
				}
				depth, inArray = depth+1, inArray<<1
			case '[':
				depth, inArray = depth+1, inArray<<1|1
			case '}', ']':
				if depth, inArray = depth-1, inArray>>1; depth <= 0 {
					return max(i+1+depth, 1), true, nil
				}
			case ',':
				if depth == 0 {
					return i, true, nil
				}
			}
			last, lineStart = c, false
		}
	}
}

// brokenExtent finds the end of a malformed document: its first line, and
// the lines after it that continue a pretty-printed document.
func (s *splitter) brokenExtent() (int, error) {
	w := s.w
	end, err := w.lineEnd(0)
	if err != nil {
		return 0, err
	}
	for first, wasIndented := true, false; ; first = false {
		start, err := w.skip(end, whitespace)
		if err != nil || start == len(w.data) {
			return end, err
		}
		c, indented := w.data[start], w.data[start-1] != '\n'
		continues := strings.IndexByte(`"}],`, c) >= 0 || indented && (!first || c != '{')
		if !continues {
			return end, nil
		}
		if end, err = w.lineEnd(start); err != nil {
			return 0, err
		}
		if wasIndented && !indented && c == '}' {
			return end, nil
		}
		wasIndented = indented
	}
}
