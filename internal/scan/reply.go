package scan

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

// Hit is one document. Its bytes are part of the reply that brought it, which is never reused.
type Hit struct {
	Index, ID string
	Routing   string // empty if it has none
	Source    []byte // as stored, line breaks included
	Score     []byte // a JSON number, or nil

	Version, SeqNo, PrimaryTerm int64 // with Options.Versions

	Sort    []byte // its sort values, as the server spelt them
	Matched []byte // the JSON list of the named queries that it matches, or nil
}

// Detached returns a copy that does not keep the whole reply in memory.
func (h Hit) Detached() Hit {
	h.Source, h.Score, h.Matched, h.Sort = slices.Clone(h.Source), slices.Clone(h.Score), slices.Clone(h.Matched), nil
	return h
}

// reply is the answer to a search or a scroll.
type reply struct {
	hits      []Hit
	total     int64 // negative if it was not counted
	length    int
	contextID string // of the scroll or point in time

	timedOut         bool
	shards, clusters gjson.Result
}

// parseReply reads a whole reply, which holds about this many hits.
func parseReply(text []byte, expected int) (reply, error) {
	const shortestHit = 40
	l := &lexer{text: text}
	r := reply{total: -1, length: len(text)}
	l.object(func(key []byte) {
		switch string(key) {
		case "hits":
			r.hits = make([]Hit, 0, min(expected, len(text)/shortestHit))
			r.parseHits(l)
		case "_scroll_id", "pit_id":
			r.contextID = l.string("")
		case "timed_out":
			r.timedOut = string(l.value()) == "true"
		case "_shards":
			r.shards = gjson.ParseBytes(l.value())
		case "_clusters":
			r.clusters = gjson.ParseBytes(l.value())
		default:
			l.value()
		}
	})
	if l.peek() != 0 {
		l.fail("the end")
	}
	if l.err == nil && r.hits == nil {
		return r, errors.New("it has no hits")
	}
	return r, l.err
}

func (r *reply) parseHits(l *lexer) {
	l.object(func(key []byte) {
		switch string(key) {
		case "total":
			if count := gjson.GetBytes(l.value(), "value"); count.Exists() {
				r.total = count.Int()
			}
		case "hits":
			var hit Hit
			l.array(func() {
				hit = parseHit(l, hit.Index)
				r.hits = append(r.hits, hit)
			})
		default:
			l.value()
		}
	})
}

func parseHit(l *lexer, likelyIndex string) (hit Hit) {
	l.object(func(key []byte) {
		switch string(key) {
		case "_index":
			hit.Index = l.string(likelyIndex)
		case "_id":
			hit.ID = l.string("")
		case "_routing":
			hit.Routing = l.string("")
		case "_source":
			hit.Source = parseSource(l)
		case "_score":
			if score := l.value(); string(score) != "null" {
				hit.Score = score
			}
		case "sort":
			hit.Sort = l.value()
		case "matched_queries":
			hit.Matched = l.value()
		case "_version":
			hit.Version = parseInteger(l)
		case "_seq_no":
			hit.SeqNo = parseInteger(l)
		case "_primary_term":
			hit.PrimaryTerm = parseInteger(l)
		default:
			l.value()
		}
	})
	if hit.ID == "" || hit.Index == "" {
		l.fail("a hit with _index and _id")
	}
	return hit
}

// parseSource returns a source as plain JSON. The server stores a few other forms as they came.
func parseSource(l *lexer) []byte {
	// Where a source's own end is not to be found, this follows it.
	const afterSource = `,"sort":[`
	if l.peek(); bytes.HasPrefix(l.text[l.at:], []byte("{\x00")) {
		// The decoder replaces what is wrong, and never fails.
		source, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(l.upTo(afterSource))
		return source
	}
	l.commented = false
	start := l.at
	source := l.value()
	ranOver := bytes.Contains(source, []byte(afterSource)) && rawjson.Check(withoutComments(source)) != nil // into the next hits
	if next := bytes.TrimLeft(l.text[l.at:], " \t\r\n"); l.err != nil || ranOver || len(next) > 0 && !bytes.ContainsAny(next[:1], ",}/") {
		// YAML in braces comes as it was stored, and its quotes need not pair up.
		// It is passed on as it is, for an output to reject alone.
		l.at, l.err = start, nil
		return l.upTo(afterSource)
	}
	if l.commented {
		source = withoutComments(source)
	}
	if bytes.HasPrefix(bytes.TrimLeft(l.text[l.at:], " \t\r\n"), []byte("/")) {
		l.upTo(afterSource) // a last comment needs no line break to end it
	}
	return source
}

func parseInteger(l *lexer) int64 {
	number, err := strconv.ParseInt(string(l.value()), 10, 64)
	if err != nil {
		l.fail("an integer")
	}
	return number
}

// incomplete is the error for a reply that has status 200 and admits to lacking hits.
func (r *reply) incomplete(req cluster.Request) error {
	switch {
	case r.timedOut:
		return cluster.Garbled(req, errors.New("the search timed out"))
	case r.clusters.Get("skipped").Int()+r.clusters.Get("partial").Int()+r.clusters.Get("failed").Int() > 0:
		return cluster.Garbled(req, errors.New("a remote cluster did not answer"))
	case r.shards.Get("successful").Int() < r.shards.Get("total").Int() && r.shards.Get("failed").Int() == 0:
		return cluster.Garbled(req, errors.New("a shard is not available"))
	}
	return cluster.ShardFailure(req, r.shards)
}
