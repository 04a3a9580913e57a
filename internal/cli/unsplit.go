package cli

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/stock"
)

// splitsNothing reports whether the pipeline has no processors but mappings, none of which makes two messages of one.
func (t *configTree) splitsNothing() bool {
	return t.hasPlainBloblang() && !strings.Contains(t.root.Get("[input,buffer,output]").Raw, `"processors":`) &&
		!slices.ContainsFunc(t.processors(), func(processor gjson.Result) bool { return !isOneOf(processor, stock.Mappers) })
}
