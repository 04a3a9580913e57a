package cli

import (
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/stock"
)

// batchAware finds Bloblang that looks at a message's batch or at which
// processor failed, or that may do so in another file, and fields that bring more
// components or batch by a rule. A false match only costs speed.
var batchAware = regexp.MustCompile(`batch_(?:index|size)\(|\bfrom(?:_all)?\(|\b(?:from|import)(?:\s|\\[nt])+\\"|error_source_|"(?:processors|check|resource)":`)

// isStraight reports whether messages go from the input to the output through
// nothing but mappings, with nothing on the way that could tell how they are batched.
func (t *configTree) isStraight() bool {
	input, output := t.root.Get("input"), t.root.Get("output")
	for _, processor := range t.processors() {
		if !isOneOf(processor, stock.Mappers) || batchAware.MatchString(processor.Raw) {
			return false
		}
	}
	buffer := t.root.Get("buffer")
	return input.IsObject() && (!buffer.IsObject() || buffer.Get("none").Exists()) &&
		takesAnyBatch(output) && !batchAware.MatchString(input.Raw+output.Raw)
}

func (t *configTree) processors() []gjson.Result { return t.root.Get("pipeline.processors").Array() }

func takesAnyBatch(output gjson.Result) bool {
	if tiers := output.Get("fallback").Array(); len(tiers) > 0 {
		return !slices.ContainsFunc(tiers, func(tier gjson.Result) bool { return !takesAnyBatch(tier) })
	}
	return isOneOf(output, []string{"elasticsearch", "document_file", "redis", "file", "stdout", "drop"})
}

func isOneOf(component gjson.Result, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return component.Get(name).Exists() })
}
