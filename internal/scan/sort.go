package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

// ErrCannotSort marks a read that failed because of its sort, and that could
// succeed without it. Open may return it, and so may Run, after some pages.
var ErrCannotSort = errors.New("the server cannot sort this way")

// explainSort marks the failures that the sort may have caused.
func (r *Reader) explainSort(err error) error {
	switch {
	case len(r.sort) == 0 || cluster.IndexClosed(err):
	case cluster.SearchBroke(err):
		return fmt.Errorf("%w; sort by another field, or give documents that lack this one a value with `missing`: %w", ErrCannotSort, err)
	case cluster.StatusOf(err) == http.StatusBadRequest:
		return refusedWithSort{err}
	}
	return err
}

// refusedWithSort keeps the server's words, as the query may be at fault just as well.
type refusedWithSort struct{ error }

func (e refusedWithSort) Unwrap() []error { return []error{e.error, ErrCannotSort} }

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

// adaptSort puts the keys on which this server would stumble in another way.
func (r *Reader) adaptSort(ctx context.Context) error {
	for i, key := range r.sort {
		field, options := splitSortKey(key)
		lowest, unprintable := missingIsLowest(options), r.server.BreaksOnMissingDates() && options["format"] == nil
		if slices.Contains([]string{"_score", "_doc", "_script", "_geo_distance"}, field) || !lowest && !unprintable && !r.server.BreaksOnHalfFloats() {
			continue
		}
		types, err := r.sortTypes(ctx, field, options)
		switch {
		case err != nil:
			return err
		case lowest && types["date_nanos"]:
			// The lowest number is no date in nanoseconds, and OpenSearch 3.5
			// never answers a search in which a shard's last hit has it.
			options["missing"] = json.RawMessage("0")
		case unprintable && types["date"] && len(types) == 1:
			options["format"], r.quotedDates = json.RawMessage(`"epoch_millis"`), append(r.quotedDates, i)
		case r.server.BreaksOnHalfFloats() && types["half_float"]:
			options["numeric_type"] = json.RawMessage(`"double"`)
		default:
			continue
		}
		r.sort[i] = encode(map[string]sortOptions{field: options})
	}
	return nil
}

// unquoteDates gives dates the sort values that they would have without a format. Only those are taken as search_after.
func (r *Reader) unquoteDates(hits []Hit) {
	for _, place := range r.quotedDates {
		for i := range hits {
			if value := gjson.GetBytes(hits[i].Sort, strconv.Itoa(place)); value.Type == gjson.String {
				hits[i].Sort = slices.Concat(hits[i].Sort[:value.Index], []byte(value.Str), hits[i].Sort[value.Index+len(value.Raw):])
			}
		}
	}
}

type sortOptions map[string]json.RawMessage

func (o sortOptions) text(name string) string { return gjson.ParseBytes(o[name]).Str }

// splitSortKey takes a bare name, a name with its order, or a name with options.
func splitSortKey(key json.RawMessage) (field string, options sortOptions) {
	parsed := gjson.ParseBytes(key)
	if !parsed.IsObject() {
		return parsed.Str, sortOptions{}
	}
	for name, value := range parsed.ForEach {
		if field = name.Str; json.Unmarshal([]byte(value.Raw), &options) != nil || options == nil {
			options = sortOptions{"order": json.RawMessage(value.Raw)}
		}
	}
	return field, options
}

func missingIsLowest(options sortOptions) bool {
	if strings.EqualFold(options.text("order"), "desc") {
		return options["missing"] == nil || options.text("missing") == "_last"
	}
	return options.text("missing") == "_first"
}

// sortTypes are the types as which the indices sort a field, as far as the user may know.
func (r *Reader) sortTypes(ctx context.Context, field string, options sortOptions) (map[string]bool, error) {
	if cast := options.text("numeric_type"); cast != "" {
		return map[string]bool{cast: true}, nil
	}
	var capabilities struct {
		Fields map[string]map[string]json.RawMessage
	}
	err := r.get(ctx, cluster.Path(r.opts.Index, "_field_caps"), url.Values{"fields": {field}}, &capabilities)
	if err != nil && !cluster.Withheld(err) {
		return nil, err
	}
	types := map[string]bool{}
	for name := range capabilities.Fields[field] {
		types[name] = true
	}
	if unmapped := options.text("unmapped_type"); unmapped != "" {
		types[unmapped] = true
	}
	return types, nil
}
