package request

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
)

// api is the first segment of a path that starts with an underscore.
type api struct {
	name     string
	position int      // past the end if there is none
	rest     []string // the segments after it
}

func apiOf(segments []string) api {
	for i, segment := range segments {
		if strings.HasPrefix(segment, "_") && segment != "_all" {
			return api{segment, i, segments[i+1:]}
		}
	}
	return api{position: len(segments)}
}

func (a api) is(names ...string) bool { return slices.Contains(names, a.name) }

func (a api) isDocument() bool { return a.is("_doc", "_create", "_update", "_source") }

// isQuery reports whether the API changes nothing, though it takes a body.
func (a api) isQuery() bool {
	return a.is("_search", "_msearch", "_count", "_mget", "_explain", "_validate", "_field_caps", "_analyze",
		"_termvectors", "_mtermvectors", "_terms_enum", "_rank_eval", "_render") ||
		(!a.isDocument() && slices.Contains(a.rest, "_simulate"))
}

func (a api) isByQuery() bool { return a.is("_update_by_query", "_delete_by_query", "_reindex") }

func (a api) countsShards() bool {
	return a.is("_search", "_msearch", "_count", "_refresh", "_flush", "_forcemerge")
}

// hasItems reports whether the body is a list of operations, each with its own answer.
func (a api) hasItems() bool { return a.is("_bulk", "_msearch") }

// movesCursor reports whether the call opens or advances a cursor: a repeat would skip a page.
func (t Target) movesCursor() bool {
	if t.method == http.MethodDelete {
		return false
	}
	return !t.api.isDocument() && slices.ContainsFunc(t.segments, func(s string) bool { return s == "scroll" || s == "_sql" })
}

func (t Target) onlyReads() bool {
	return !t.movesCursor() && (t.method == http.MethodGet || t.method == http.MethodHead || t.api.isQuery())
}

// takesBody tells the APIs that read a body from those that refuse one.
func (t Target) takesBody() bool {
	switch t.method {
	case http.MethodHead:
		return false
	case http.MethodGet, http.MethodDelete:
		return t.api.isQuery() || t.movesCursor() || t.api.is("_pit")
	}
	return !t.api.is("_refresh", "_flush", "_forcemerge", "_open", "_close", "_cache")
}

// isRepeatable reports whether making the call twice leaves what making it once does.
func (t Target) isRepeatable(body []byte) bool {
	switch {
	case t.movesCursor(), t.api.is("_rollover"), t.api.isByQuery():
		return false
	case t.onlyReads(), t.method == http.MethodPut, t.method == http.MethodDelete:
		return true
	case t.api.is("_update"):
		return isPlainUpdate(body)
	}
	return (t.api.isDocument() && len(t.api.rest) > 0) || t.api.is("_refresh", "_flush", "_mapping")
}

// isPlainUpdate reports whether an update only sets fields. With an upsert, a
// second attempt would apply doc to what the first one inserted.
func isPlainUpdate(body []byte) bool {
	return !gjson.GetBytes(body, "script").Exists() && !gjson.GetBytes(body, "upsert").Exists()
}

// hiddenFailure finds a failure of part of the work, which a reply's status does not show.
func (a api) hiddenFailure(reply gjson.Result) error {
	var failures []gjson.Result
	switch {
	case a.is("_doc", "_create") && reply.Get("failure_store").Str == "used":
		return cluster.ErrDiverted
	case a.is("_mget", "_mtermvectors"):
		failures = reply.Get("docs.#(error)#.error").Array()
	case a.isByQuery():
		failures = reply.Get("failures").Array()
	case a.countsShards():
		if failed := max(reply.Get("_shards.failed").Int(), reply.Get("_shards.failures.#").Int()); failed > 0 {
			return fmt.Errorf("%d shards failed: %s", failed, reply.Get("_shards.failures.0.reason.reason").Str)
		}
	default:
		return nil
	}
	if len(failures) > 0 {
		cause := failures[0]
		for _, key := range []string{"cause", "reason"} { // of a write, or of a shard's search
			if inner := cause.Get(key); inner.IsObject() {
				cause = inner
			}
		}
		return fmt.Errorf("%d of its parts failed, the first with: %s", len(failures), cluster.ItemError(int(failures[0].Get("status").Int()), cause).Error())
	}
	if reply.Get("timed_out").Bool() {
		return errors.New("the call timed out on the server, so its work is incomplete")
	}
	return nil
}
