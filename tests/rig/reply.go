package rig

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Reply is an HTTP reply, from a server or made up by a rule.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte // never compressed

	// Drop makes a proxy close the connection without a word, and Cut halfway
	// through the body.
	Drop, Cut bool
}

// JSON returns a reply with a JSON body.
func JSON(status int, body string) *Reply {
	return &Reply{Status: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(body)}
}

// Error returns a reply with an error in the server's shape.
func Error(status int, kind, reason string) *Reply {
	cause := map[string]string{"type": kind, "reason": reason}
	return JSON(status, encode(map[string]any{
		"status": status,
		"error":  map[string]any{"root_cause": []any{cause}, "type": kind, "reason": reason},
	}))
}

// OK reports whether the status is 2xx.
func (r *Reply) OK() bool { return r.Status/100 == 2 }

// Get returns the value at a gjson path of the body.
func (r *Reply) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// Set is SetJSON on the body.
func (r *Reply) Set(path, value string) *Reply {
	r.Body = SetJSON(r.Body, path, value)
	return r
}

// SetJSON returns object with the JSON text value at a dotted path of plain
// keys, and every other value as it was. An empty value removes the key.
func SetJSON(object []byte, path, value string) []byte {
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		child := gjson.GetBytes(object, key)
		if value == "" && !child.IsObject() {
			return object
		}
		value = string(SetJSON([]byte(child.Raw), rest, value))
	}
	var members []string
	gjson.ParseBytes(object).ForEach(func(name, old gjson.Result) bool {
		if name.Str != key {
			members = append(members, name.Raw+":"+old.Raw)
		} else if value != "" {
			members, value = append(members, name.Raw+":"+value), ""
		}
		return true
	})
	if value != "" {
		members = append(members, strconv.Quote(key)+":"+value)
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

// JSONArray joins JSON texts into an array.
func JSONArray(elements []string) string {
	return "[" + strings.Join(elements, ",") + "]"
}

// encode is for maps of strings and numbers, which cannot fail.
func encode(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}
