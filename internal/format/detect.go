package format

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"
)

const (
	// headSize is how much text is enough to tell JSON from a table.
	headSize = 64 << 10
	// detectValues is how many JSON values are tried for one that is sound.
	detectValues = 100
)

// jsonStart matches a line that begins a document or an array of documents.
var jsonStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(\[\s*)?\{\s*(\}|"[^"\n]+"\s*:)`)
})

// startsAsJSON is stricter than a look at the first byte, which a table's
// "[id]" would pass.
func startsAsJSON(head []byte) bool {
	at := jsonStart().FindIndex(head)
	return at != nil && len(bytes.Trim(head[:at[0]], whitespace)) == 0
}

// readHead returns the start of the text. It returns early once that holds a
// document, so as not to wait on a pipe.
func readHead(w *window) ([]byte, error) {
	for {
		head := w.data[:min(len(w.data), headSize)]
		if jsonStart().Match(head) {
			return head, nil
		}
		// A failure that comes after some text is met again by the decoder.
		if ok, err := w.has(len(head)); !ok || len(head) == headSize {
			if len(head) == 0 {
				return nil, err
			}
			if line, _, _ := bytes.Cut(head, []byte{'\n'}); bytes.IndexByte(line, 0) >= 0 {
				return nil, w.errorAt(0, errors.New("this is not text in UTF-8, or in UTF-16 with a byte-order mark: "+
					"save a workbook as CSV, and unpack an archive other than gzip or zstd"))
			}
			return head, nil
		}
	}
}

// isTable tells CSV from JSON. The name decides only where the content
// leaves a doubt.
func isTable(path string, head []byte) bool {
	first := bytes.TrimLeft(head, whitespace)
	switch {
	case len(first) == 0, startsAsJSON(head):
		return false
	case ForName(path, Auto) == CSV:
		return true
	case first[0] == '{', first[0] == '[', jsonStart().Match(head):
		return false
	}
	separated := 0
	for line := range bytes.FieldsFuncSeq(head, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if bytes.ContainsAny(line, separators) {
			separated++
		}
	}
	return separated > 1
}

// holdsArray tells an array of documents from JSON lines whose first line is
// malformed, such as "[INFO] starting".
func holdsArray(head []byte) bool {
	at := jsonStart().FindSubmatchIndex(head)
	if at != nil && at[2] >= 0 {
		return true
	}
	first := bytes.TrimLeft(head, whitespace)
	if len(first) == 0 || first[0] != '[' {
		return false
	}
	if at == nil {
		return true
	}
	before := bytes.TrimRight(head[:at[0]], whitespace)
	return bytes.HasSuffix(before, []byte(",")) || bytes.HasPrefix(bytes.TrimLeft(first[1:], whitespace), []byte("{"))
}

// detectJSON tells the formats that are made of JSON objects apart by the
// first sound one. A failure to read is left for the decoder to meet.
func detectJSON(s *splitter) Format {
	for i := range detectValues {
		v, err := s.peek(i)
		switch {
		case err != nil:
			return JSON
		case v.err != nil:
			continue
		case isRejectLine(v.text):
			return Rejects
		case isDumpLine(v.text):
			return Dump
		case startsBulk(s, i):
			return Bulk
		case i > 0 && startsBulk(s, i+1): // the malformed line was an action, and this is its document
			return Bulk
		}
		return JSON
	}
	return JSON
}

// refuseReply keeps the server's reply to a search from being read as one document.
func refuseReply(s *splitter) error {
	first, _ := s.peek(0) // a failure is met again by the decoder
	has := func(path string) bool { return first.err == nil && gjson.GetBytes(first.text, path).Exists() }
	// filter_path leaves a reply with one key.
	isReply := func(path string) bool { return has(path) && (has("took") || has("_scroll_id") || !has("@keys.1")) }
	var hits string
	switch {
	case isReply("hits.hits.#"):
		hits = ".hits.hits[]"
	case isReply("responses.0.hits.hits.#"):
		hits = ".responses[].hits.hits[]"
	case isReply("docs.0.found") && has("docs.0._index"):
		hits = ".docs[] | select(.found)"
	default:
		return nil
	}
	return fmt.Errorf("%s is a saved search reply, which may be only a page of the result: copy from the index itself, "+
		"or make a dump of it with jq -c '%s'; the format json reads it as one document", s.w.name, hits)
}

// decoder yields a file's records, and io.EOF after the last.
type decoder interface {
	next() (Record, error)
}

// jsonDecoder returns the decoder for a format that is made of JSON objects.
func jsonDecoder(s *splitter, format Format) decoder {
	if format == Auto {
		format = detectJSON(s)
	}
	switch format {
	case Dump:
		return &dumpDecoder{s: s}
	case Bulk:
		return &bulkDecoder{s: s}
	case Rejects:
		s.w.limit = maxRejectSize
		return rejectsDecoder{s}
	}
	return newDocumentDecoder(s)
}

// Detect comes before Next, and returns the format in which the files are read.
// Of several, it is one that can hold the records of all. Nothing is lost from a pipe.
func (r *Reader) Detect() (Format, error) {
	if r.format != Auto {
		return r.format, nil
	}
	found := map[Format]bool{}
	for _, f := range r.files {
		s, err := r.open(f, nil)
		if err != nil {
			return "", err
		}
		found[s.format()] = true
		r.putBack(s)
	}
	for _, widest := range []Format{Rejects, Bulk, Dump, JSON} {
		if found[widest] {
			return widest, nil
		}
	}
	return CSV, nil
}

func (s *source) format() Format {
	switch s.decoder.(type) {
	case rejectsDecoder:
		return Rejects
	case *bulkDecoder:
		return Bulk
	case *dumpDecoder:
		return Dump
	case *documentDecoder:
		return JSON
	}
	return CSV
}
