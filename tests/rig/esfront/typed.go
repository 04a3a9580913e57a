package esfront

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/typedapi/core/clearscroll"
	"github.com/elastic/go-elasticsearch/v8/typedapi/core/closepointintime"
	"github.com/elastic/go-elasticsearch/v8/typedapi/core/count"
	"github.com/elastic/go-elasticsearch/v8/typedapi/core/mget"
	"github.com/elastic/go-elasticsearch/v8/typedapi/core/openpointintime"
	"github.com/elastic/go-elasticsearch/v8/typedapi/core/scroll"
	"github.com/elastic/go-elasticsearch/v8/typedapi/core/search"
	"github.com/elastic/go-elasticsearch/v8/typedapi/core/update"
	"github.com/elastic/go-elasticsearch/v8/typedapi/ilm/putlifecycle"
	"github.com/elastic/go-elasticsearch/v8/typedapi/indices/create"
	"github.com/elastic/go-elasticsearch/v8/typedapi/indices/putindextemplate"
	"github.com/elastic/go-elasticsearch/v8/typedapi/types"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/tests/rig"
)

// checkBody takes a request's body through the type that the official client has for it.
func checkBody(r *rig.Request) error {
	body := string(r.Body)
	switch {
	case body == "":
		return nil
	case usesAny(r, "_update"):
		return roundTrip[update.Request](body)
	case rig.IsBulk(r):
		return checkBulk(r)
	case rig.IsSearch(r):
		return errors.Join(roundTrip[search.Request](body), checkSourceFilter(r.Get("_source")))
	case rig.IsScroll(r):
		return roundTrip[scroll.Request](body)
	case r.Path == "/_search/scroll":
		return roundTrip[clearscroll.Request](body)
	case rig.IsOpenPIT(r):
		return roundTrip[openpointintime.Request](body)
	case r.Path == "/_pit":
		return roundTrip[closepointintime.Request](body)
	case usesAny(r, "_count"):
		return roundTrip[count.Request](body)
	case usesAny(r, "_mget"):
		return roundTrip[mget.Request](body)
	case strings.HasPrefix(r.Path, policyPath):
		return roundTrip[putlifecycle.Request](body)
	case strings.HasPrefix(r.Path, templatePath):
		return roundTrip[putindextemplate.Request](body)
	case isIndex(r) && r.Method == http.MethodPut:
		return roundTrip[create.Request](body)
	default:
		return nil
	}
}

func checkBulk(r *rig.Request) error {
	if !strings.HasSuffix(string(r.Body), "\n") {
		return errors.New("the bulk request must be terminated by a newline")
	}
	for _, item := range r.Items() {
		if err := roundTrip[types.OperationContainer](item.Line); err != nil {
			return err
		}
		if item.Action == "update" {
			if err := roundTrip[types.UpdateAction](item.Source); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkSourceFilter checks what the request's own type holds as any.
func checkSourceFilter(source gjson.Result) error {
	if !source.IsObject() {
		return nil
	}
	return roundTrip[types.SourceFilter](source.Raw)
}

// roundTrip also looks for lost keys, since the types skip those they do not know.
func roundTrip[T any](body string) error {
	var typed T
	if err := json.Unmarshal([]byte(body), &typed); err != nil {
		return fmt.Errorf("%T does not accept the body: %w", typed, err)
	}
	kept, err := json.Marshal(&typed)
	if err != nil {
		return err
	}
	if path := lostKey(gjson.Parse(body), gjson.ParseBytes(kept)); path != "" {
		return fmt.Errorf("%T has an unknown field [%s]", typed, path[1:])
	}
	return nil
}

// lostKey returns the path of the first key of sent that kept lacks. It allows
// for the long forms that the types write: a list for one element, an object for
// a bare value.
func lostKey(sent, kept gjson.Result) string {
	if sent.IsArray() || kept.IsArray() {
		keptElements := kept.Array()
		for i, element := range sent.Array() {
			var counterpart gjson.Result
			if i < len(keptElements) {
				counterpart = keptElements[i]
			}
			if path := lostKey(element, counterpart); path != "" {
				return path
			}
		}
		return ""
	}
	keptMembers := kept.Map()
	for key, value := range sent.Map() {
		counterpart, found := keptMembers[key]
		if !found && key == "aggs" {
			counterpart, found = keptMembers["aggregations"]
		}
		if !found && !omittedWhenEmpty(key, value) {
			return "." + key
		}
		if path := lostKey(value, counterpart); path != "" {
			return "." + key + path
		}
	}
	return ""
}

// omittedWhenEmpty goes by name for objects, because elsewhere an empty one has
// a meaning, as in "readonly":{}.
func omittedWhenEmpty(key string, value gjson.Result) bool {
	if value.IsObject() {
		return len(value.Map()) == 0 && slices.Contains([]string{"_meta", "aggs", "aliases", "fields", "params", "properties"}, key)
	}
	return len(value.Array()) == 0
}
