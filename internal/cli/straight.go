package cli

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/stock"
)

// These search a config as JSON. A false match only costs speed.
var (
	// Bloblang that looks at a message's batch or at which processor failed, or
	// may do so in another file or in a resource.
	looksAround = regexp.MustCompile(`batch_(?:index|size)\(|\bfrom(?:_all)?\(|\b(?:from|import)(?:\s|\\[nt])+\\"|error_source_|"resource":|"branch_resources":`)
	// An interpolation that calls or computes may tell a number from its JSON.
	computes    = regexp.MustCompile(`\$\{![^}]*[^\w\s.@"\\|}]`)
	seesBatches = regexp.MustCompile(`"(?:processors|check)":`)
)

// hasPlainBloblang reports whether all of a pipeline's Bloblang looks at one message alone.
func (t *configTree) hasPlainBloblang() bool {
	return t.root.Get("input").IsObject() && !looksAround.MatchString(t.root.Raw)
}

// isStraight reports whether messages go from the input to the output through
// nothing but mappings, with nothing on the way that could tell how they are batched.
func (t *configTree) isStraight() bool {
	input, buffer, output := t.root.Get("input"), t.root.Get("buffer"), t.root.Get("output")
	return t.hasPlainBloblang() && !seesBatches.MatchString(input.Raw+output.Raw) &&
		(!buffer.IsObject() || buffer.Get("none").Exists()) && takesAnyBatch(output) &&
		!slices.ContainsFunc(t.processors(), func(processor gjson.Result) bool { return !isOneOf(processor, stock.Mappers) })
}

// lastProcessor is the path of the processor after which only bytes are wanted, or nil.
func (t *configTree) lastProcessor() []string {
	if output := t.root.Get("output"); !takesAnyBatch(output) || seesBatches.MatchString(output.Raw) || computes.MatchString(output.Raw) {
		return nil
	}
	return []string{"pipeline", "processors", strconv.Itoa(len(t.processors()) - 1)}
}

// loadsFiles reports whether the pipeline is one for job.Announcements.ExpectIndex.
func (t *configTree) loadsFiles() bool {
	output := t.root.Get("output")
	if first := output.Get("fallback.0"); first.Exists() && !output.Get("processors").Exists() {
		output = first
	}
	return t.root.Get("input.document_file").Exists() && output.Get("elasticsearch").Exists() && len(t.processors()) == 0 &&
		!strings.Contains(t.root.Get("[input,buffer]").Raw+output.Raw, `"processors":`)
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
