package redis

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/rawjson"
)

// maxNameBytes bounds one document's field names. Each repeats the path to
// it, so a long key above a long array would otherwise fill the memory.
const maxNameBytes = 32 << 20

// flatFields is a document as the fields of a hash or a stream entry.
type flatFields struct {
	args  []any // a command, then names and values in the document's order
	nulls []any // the names of the fields that are null

	nameBytes int
	dotted    bool // a key holds a dot, so two paths may give one name
}

// flatten appends the leaves of a JSON object to command, named by their dotted paths.
func flatten(command []any, document []byte) (flatFields, error) {
	f := flatFields{args: append(make([]any, 0, 64), command...)}
	if err := rawjson.CheckObject(document); err != nil {
		return f, err
	}
	f.addMembers("", gjson.ParseBytes(document))
	switch fields := f.args[len(command):]; {
	case f.nameBytes > maxNameBytes:
		return f, fmt.Errorf("the flattened field names take more than the limit of %d MiB", maxNameBytes>>20)
	case len(fields) == 0:
		return f, fmt.Errorf("%s needs at least one field that is not null", command[0])
	case f.dotted:
		return f, checkDistinct(fields, f.nulls)
	}
	return f, nil
}

// addMembers returns how many members the object or array has.
func (f *flatFields) addMembers(prefix string, parent gjson.Result) (count int) {
	parent.ForEach(func(key, value gjson.Result) bool {
		name := key.Str
		if key.Type != gjson.String {
			name = strconv.Itoa(count)
		}
		f.dotted = f.dotted || strings.Contains(name, ".")
		f.add(prefix+name, value)
		count++
		return f.nameBytes <= maxNameBytes
	})
	return count
}

func (f *flatFields) add(name string, value gjson.Result) {
	f.nameBytes += len(name)
	switch {
	case value.Type == gjson.Null:
		f.nulls = append(f.nulls, name)
	case value.Type == gjson.String:
		f.args = append(f.args, name, value.Str)
	case value.Type != gjson.JSON:
		f.args = append(f.args, name, value.Raw)
	case f.addMembers(name+".", value) == 0:
		f.args = append(f.args, name, value.Raw[:1]+value.Raw[len(value.Raw)-1:])
	}
}

func checkDistinct(fields, nulls []any) error {
	names := slices.Clone(nulls)
	for pair := range slices.Chunk(fields, 2) {
		names = append(names, pair[0])
	}
	seen := make(map[any]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("two fields flatten to the name %q", name)
		}
		seen[name] = true
	}
	return nil
}
