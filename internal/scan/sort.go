package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

// ErrCannotSort marks a read that failed because of its sort, and that could
// succeed without it. Open may return it, and so may Run, after some pages.
var ErrCannotSort = errors.New("the server cannot sort this way")

// parseSort returns one key for each field. As the API does, it also takes a
// key with no list around it, and several fields in one object.
func parseSort(text json.RawMessage) (keys []json.RawMessage, err error) {
	if len(text) == 0 {
		return nil, nil
	}
	if err := rawjson.Check(text); err != nil {
		return nil, fmt.Errorf("sort: %w", err)
	}
	for _, key := range gjson.ParseBytes(text).Array() {
		switch {
		case key.Type == gjson.String:
			keys = append(keys, json.RawMessage(key.Raw))
		case !key.IsObject():
			return nil, errors.New(`sort: must list fields, such as ["name", {"price": "desc"}]`)
		default:
			for field, options := range key.ForEach {
				keys = append(keys, json.RawMessage("{"+field.Raw+":"+options.Raw+"}"))
			}
		}
	}
	return keys, nil
}

// placeMissingDates has a missing date_nanos sort as the epoch where it would
// sort as the lowest number. That is no date in nanoseconds, and OpenSearch 3.5
// never answers a search in which a shard's last hit has it.
func (r *Reader) placeMissingDates(ctx context.Context) error {
	for i, key := range r.sort {
		for field, options := range gjson.ParseBytes(key).ForEach {
			if field.Str == "" || field.Str == "_score" || !missingIsLowest(options) { // a bare name has no member
				continue
			}
			nanos, err := r.sortsAsNanos(ctx, field.Str, options)
			if err != nil {
				return err
			}
			if nanos {
				r.sort[i] = encode(map[string]any{field.Str: missingAsEpoch(options)})
			}
		}
	}
	return nil
}

// missingIsLowest takes a key's options, or its order alone.
func missingIsLowest(options gjson.Result) bool {
	missing := options.Get("missing")
	if strings.EqualFold(options.Str, "desc") || strings.EqualFold(options.Get("order").Str, "desc") {
		return !missing.Exists() || missing.Str == "_last"
	}
	return missing.Str == "_first"
}

func missingAsEpoch(options gjson.Result) map[string]json.RawMessage {
	var changed map[string]json.RawMessage
	if json.Unmarshal([]byte(options.Raw), &changed) != nil {
		changed = map[string]json.RawMessage{"order": json.RawMessage(options.Raw)}
	}
	changed["missing"] = json.RawMessage("0")
	return changed
}

func (r *Reader) sortsAsNanos(ctx context.Context, field string, options gjson.Result) (bool, error) {
	const nanos = "date_nanos"
	if cast := options.Get("numeric_type"); cast.Exists() {
		return cast.Str == nanos, nil
	}
	if options.Get("unmapped_type").Str == nanos {
		return true, nil
	}
	var capabilities struct {
		Fields map[string]map[string]json.RawMessage
	}
	err := r.get(ctx, cluster.Path(r.opts.Index, "_field_caps"), url.Values{"fields": {field}}, &capabilities)
	if cluster.Withheld(err) {
		return false, nil
	}
	return capabilities.Fields[field][nanos] != nil, err
}
