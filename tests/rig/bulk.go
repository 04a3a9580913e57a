package rig

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Item is one operation of a bulk request.
type Item struct {
	Action string
	Index  string // from the action line, or else from the path
	ID     string
	Meta   gjson.Result // the object inside the action line
	Line   string       // the action line
	Source string       // empty for a delete
}

// Items parses the body of a bulk request.
func (r *Request) Items() []Item {
	index, _ := url.PathUnescape(strings.Trim(strings.TrimSuffix(r.Path, "_bulk"), "/"))
	var items []Item
	for rest := string(r.Body); rest != ""; {
		var item Item
		item.Line, rest, _ = strings.Cut(rest, "\n")
		if strings.TrimSpace(item.Line) == "" {
			continue
		}
		gjson.Parse(item.Line).ForEach(func(action, meta gjson.Result) bool {
			item.Action, item.Meta = action.Str, meta
			return false
		})
		item.Index, item.ID = cmp.Or(item.Meta.Get("_index").Str, index), item.Meta.Get("_id").String()
		if item.Action != "delete" {
			item.Source, rest, _ = strings.Cut(rest, "\n")
		}
		items = append(items, item)
	}
	return items
}

// Items returns the operations of all bulk requests so far, repeats included.
func (p *Proxy) Items() []Item {
	var items []Item
	for _, r := range p.Requests(IsBulk) {
		items = append(items, r.Items()...)
	}
	return items
}

// RejectItems answers each bulk item for which status returns other than 0 with
// that status and its typical error, and forwards only the rest. Calls of status
// never overlap, so it may keep counts or a random source without a lock.
func RejectItems(status func(Item) int) Rule {
	kinds := map[int]string{
		http.StatusBadRequest:         "mapper_parsing_exception",
		http.StatusForbidden:          "cluster_block_exception",
		http.StatusNotFound:           "document_missing_exception",
		http.StatusConflict:           "version_conflict_engine_exception",
		http.StatusTooManyRequests:    "es_rejected_execution_exception",
		http.StatusServiceUnavailable: "unavailable_shards_exception",
	}
	return AnswerItems(func(item Item) string {
		code := status(item)
		if code == 0 {
			return ""
		}
		return encode(map[string]any{
			"_index": item.Index, "_id": item.ID, "status": code,
			"error": map[string]string{"type": cmp.Or(kinds[code], "exception"), "reason": Injected},
		})
	})
}

// RejectOnce rejects the first attempt at each of ids with status.
func RejectOnce(status int, ids ...string) Rule {
	pending := map[string]int{}
	for _, id := range ids {
		pending[id] = status
	}
	return RejectItems(func(item Item) int {
		defer delete(pending, item.ID)
		return pending[item.ID]
	})
}

// AnswerItems is RejectItems for any outcome. For an item to be held back,
// outcome returns the JSON object to report, such as {"status":429,"error":{...}},
// and for one to be forwarded, "". No filter_path is applied to those objects.
func AnswerItems(outcome func(Item) string) Rule {
	var mu sync.Mutex
	return When(IsBulk, func(r *Request) *Reply {
		items := r.Items()
		outcomes := make([]string, len(items))
		var rest bytes.Buffer
		forwarded := 0
		mu.Lock()
		for i, item := range items {
			if outcomes[i] = outcome(item); outcomes[i] != "" {
				continue
			}
			forwarded++
			rest.WriteString(item.Line + "\n")
			if item.Action != "delete" {
				rest.WriteString(item.Source + "\n")
			}
		}
		mu.Unlock()
		if forwarded == len(items) {
			return nil
		}

		reply := JSON(http.StatusOK, `{"errors":false}`)
		if forwarded > 0 {
			r.Body = rest.Bytes()
			reply = r.Forward()
		}
		answered := reply.Get("items").Array()
		if !reply.OK() || len(answered) != forwarded {
			return reply
		}
		return merge(reply, items, outcomes, answered)
	})
}

// merge fills the gaps in outcomes with the items that the server answered.
func merge(reply *Reply, items []Item, outcomes []string, answered []gjson.Result) *Reply {
	failed := false
	for i, outcome := range outcomes {
		if outcome == "" {
			outcomes[i], answered = answered[0].Raw, answered[1:]
			continue
		}
		outcomes[i] = `{"` + items[i].Action + `":` + outcome + `}`
		failed = failed || gjson.Get(outcome, "error").Exists()
	}
	if failed {
		reply.Set("errors", "true")
	}
	return reply.Set("items", JSONArray(outcomes))
}
