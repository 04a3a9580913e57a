package bulk

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/retry"
)

// viewLifetime is how long a stream is taken not to have rolled over. A
// rollover within it is still noticed, but only in the reply to a write.
const viewLifetime = time.Second

// target is what is known of one name that is written to.
type target struct {
	name string

	mu       sync.Mutex // guards all below
	isStream bool       // the server has said so
	final    bool       // asking again would tell no more
	asked    time.Time
	view     *streamView // nil unless the name is a data stream that can be read
	outdated bool        // an earlier index got a document after the view was made
}

// streamView is a data stream at one moment. It is never changed.
type streamView struct {
	name      string
	indices   []string // oldest first; the last takes the writes
	timestamp string   // the field's name
	path      string   // the same, for gjson
	// newest is the latest timestamp in the earlier indices, in milliseconds.
	newest float64
	// unit is the milliseconds in a timestamp that is a number, or zero if that is not known.
	unit float64
	// unrefreshed says that a search may miss the last writes before the rollover.
	unrefreshed bool
}

func (v *streamView) earlier() []string { return v.indices[:len(v.indices)-1] }

func (w *Writer) targetOf(name string) *target {
	known, ok := w.targets.Load(name)
	if !ok {
		// A pattern or a list would resolve to other indices, and cannot be written to.
		known, _ = w.targets.LoadOrStore(name, &target{name: name, final: name[0] != '<' && strings.ContainsAny(name, "*,:")})
	}
	return known.(*target)
}

// isDataStream asks once, and takes a failure for a no: the server's refusal of the first write corrects that.
func (w *Writer) isDataStream(t *target) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asked.IsZero() && !t.final && !t.isStream {
		t.asked = time.Now()
		reply, err := w.client.Send(w.ctx, cluster.Resolve(t.name))
		t.isStream = err == nil && gjson.GetBytes(reply.Body, "data_streams.0").Exists()
	}
	return t.isStream
}

// viewOf returns a view that was true at or after since, and whether t may yet get one.
func (w *Writer) viewOf(t *target, since time.Time) (view *streamView, watched bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.final || (t.view != nil && !t.outdated && !t.asked.Before(since)) {
		return t.view, !t.final, nil
	}
	t.asked = time.Now()
	view, err = w.resolve(t)
	if view != nil && (t.outdated || t.view == nil || !slices.Equal(view.indices, t.view.indices)) {
		err = w.measure(view)
	} else if view != nil {
		view = t.view
	}
	switch {
	case w.mustStop(err):
		t.outdated = true
		return nil, false, err
	case err != nil && !t.isStream: // the reply to the write will tell whether it matters
	case err != nil:
		t.giveUp(w, err)
	default:
		t.view, t.outdated = view, false
	}
	return t.view, !t.final, nil
}

// mustStop tells an outage from a server that will not answer such questions.
func (w *Writer) mustStop(err error) bool {
	return err != nil && (w.ctx.Err() != nil || retry.GaveUp(err))
}

// giveUp lets a user who may only write go on writing. The caller holds t's lock.
func (t *target) giveUp(w *Writer, cause error) {
	if t.isStream && !t.final && w.conf.Warn != nil {
		w.conf.Warn(fmt.Sprintf("The data stream %q cannot be read, so a document that is sent again after a rollover will be stored twice: %v", t.name, cause))
	}
	t.view, t.final = nil, true
}

// learn takes in which index a write to t has reached, when the server would not say what t is.
func (t *target) learn(storedIndex string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cluster.IsBackingIndex(storedIndex) && storedIndex != t.name {
		t.isStream = true
	} else if !t.isStream && t.view == nil {
		t.final = true
	}
}

// resolve returns a view that is not measured yet, or nil if t is no data stream now.
func (w *Writer) resolve(t *target) (*streamView, error) {
	reply, err := w.client.Do(w.ctx, cluster.Resolve(t.name))
	// Elasticsearch has aliases of data streams.
	if alias := gjson.GetBytes(reply.Body, "aliases.0"); err == nil && alias.Exists() {
		reply, err = w.resolveWritten(alias)
	}
	found := gjson.ParseBytes(reply.Body)
	switch {
	case cluster.IndexMissing(err):
		return nil, nil // the first write may make it a stream
	case err != nil:
		return nil, err
	case found.Get("indices.0").Exists():
		t.final = true
		return nil, nil
	case !found.Get("data_streams.0.backing_indices.0").Exists():
		return nil, nil
	}
	t.isStream = true
	stream := found.Get("data_streams.0")
	view := &streamView{name: stream.Get("name").Str, timestamp: stream.Get("timestamp_field").Str, newest: math.Inf(-1)}
	view.path = strings.ReplaceAll(gjson.Escape(view.timestamp), `\.`, ".")
	for _, index := range stream.Get("backing_indices").Array() {
		view.indices = append(view.indices, index.Str)
	}
	return view, nil
}

// resolveWritten resolves the index or data stream that takes the writes to an alias.
func (w *Writer) resolveWritten(alias gjson.Result) (cluster.Response, error) {
	if only := alias.Get("indices").Array(); len(only) == 1 {
		return w.client.Do(w.ctx, cluster.Resolve(only[0].Str))
	}
	reply, err := w.client.Do(w.ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_alias", alias.Get("name").Str)})
	if err != nil {
		return reply, err
	}
	for name, holder := range gjson.ParseBytes(reply.Body).ForEach {
		if holder.Get("aliases.*.is_write_index").Bool() {
			return w.client.Do(w.ctx, cluster.Resolve(name.Str))
		}
	}
	return reply, errors.New("it is an alias that names no stream to write to")
}

// measure finds the newest timestamp in the earlier indices.
func (w *Writer) measure(v *streamView) error {
	if len(v.earlier()) == 0 {
		return nil
	}
	// Told to skip what is closed, a server also skips a stream that the user may not refresh.
	err := w.client.Refresh(w.ctx, v.name, false)
	if cluster.IndexClosed(err) {
		err = w.client.Refresh(w.ctx, v.name, true)
	}
	v.unrefreshed = err != nil
	if hides, _ := w.client.HidesDocuments(w.ctx, v.name); hides && w.conf.Warn != nil { // the search below meets any failure
		w.conf.Warn(fmt.Sprintf("Security hides some documents of the data stream %q from this user, so one of those that is sent again after a rollover will be stored twice", v.name))
	}
	found, err := w.search(v, cluster.Object{
		"size":  0,
		"query": cluster.Object{"terms": cluster.Object{"_index": v.earlier()}},
		"aggs":  cluster.Object{"newest": cluster.Object{"max": cluster.Object{"field": v.timestamp}}},
	})
	switch newest := found.Get("aggregations.newest"); {
	case err != nil:
		return err
	case newest.Get("value").Type == gjson.Number:
		v.newest = math.Ceil(newest.Get("value").Num)
		v.unit = numberUnit(newest.Get("value").Num, newest.Get("value_as_string").Str)
	case !newest.Exists():
		v.newest = math.Inf(1)
	}
	return nil
}

// search returns a reply to which every shard has contributed.
func (w *Writer) search(v *streamView, query cluster.Object) (found gjson.Result, err error) {
	server, err := w.client.Server(w.ctx)
	if err != nil {
		return found, err
	}
	body, err := json.Marshal(query)
	if err != nil {
		return found, err
	}
	req := server.Search(v.name, url.Values{"ignore_unavailable": {"true"}}, body)
	_, err = w.client.DoChecked(w.ctx, req, func(reply cluster.Response) error {
		found = gjson.ParseBytes(reply.Body)
		if !gjson.ValidBytes(reply.Body) || found.Get("timed_out").Bool() || found.Get("_shards.failed").Raw != "0" {
			return cluster.Garbled(req, errors.New("not every shard has answered"))
		}
		if found.Get("_shards.total").Raw == "0" { // as it has a write index, it was skipped for want of the right
			return server.Lacks(cluster.Read, []string{v.name})
		}
		if found.Get("hits.hits.#").Int() < min(found.Get("hits.total.value").Int(), gjson.GetBytes(req.Body, "size").Int()) {
			return cluster.Garbled(req, errors.New("it has fewer hits than it counts"))
		}
		return nil
	})
	return found, err
}

// numberUnit learns how the field reads a number from how it writes a time.
func numberUnit(millis float64, formatted string) float64 {
	number, err := strconv.ParseFloat(formatted, 64)
	switch {
	case err != nil, math.Abs(number-millis) < 1:
		return 1 // were they seconds, they would only seem older than they are
	case math.Abs(number*1000-millis) < 1000:
		return 1000
	}
	return 0
}

// latestMillis is in the year 2286. A larger number is in a finer unit, or is a date such as 20260102030405.
const latestMillis = 1e13

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", time.DateTime, time.DateOnly}

// isNewer reports whether the document is surely newer than all in the earlier indices.
func (v *streamView) isNewer(document []byte) bool {
	if math.IsInf(v.newest, -1) {
		return true
	}
	value := gjson.GetBytes(document, v.path)
	for _, layout := range timeLayouts {
		if !strings.Contains(value.Str, "-") {
			break
		}
		if at, err := time.Parse(layout, value.Str); err == nil {
			return float64(at.UnixMilli()) > v.newest
		}
	}
	number, err := strconv.ParseFloat(value.String(), 64)
	millis := math.Floor(number * v.unit)
	// The server reads up to four digits as a year, and a minus sign as part of one.
	return err == nil && number >= 10000 && v.unit != 0 && millis < latestMillis && millis > v.newest
}
