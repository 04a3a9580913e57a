package provision

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// leaves are the values of a JSON text by dotted path, as text: the server
// answers "1" to 1, and nests keys that were sent with dots.
type leaves map[string]string

const emptyObject = "{}"

func flatten(value gjson.Result, rename func(path string) string) leaves {
	flat := leaves{}
	var walk func(prefix string, value gjson.Result)
	walk = func(prefix string, value gjson.Result) {
		for key, member := range value.ForEach {
			path := prefix + key.String()
			switch {
			case member.IsObject() && len(member.Map()) == 0:
				flat[rename(path)] = emptyObject
			case member.IsArray() && member.Get("#").Int() == 1 && member.Get("0").Type != gjson.JSON:
				flat[rename(path)] = member.Get("0").String() // a list of one is its element
			case member.Type == gjson.JSON:
				walk(path+".", member)
			case member.Type != gjson.Null:
				flat[rename(path)] = member.String()
			}
		}
	}
	if value.IsObject() {
		walk("", value)
	}
	return flat
}

// has reports whether there is a value at path or below it.
func (l leaves) has(path string) bool {
	for other := range l {
		if other == path || strings.HasPrefix(other, path+".") {
			return true
		}
	}
	return false
}

// unmet describes each wanted value that found lacks or contradicts. A missing
// one is no difference if it is implied.
func unmet(wanted, found leaves, implied func(path, value string) bool) (differences []string) {
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		value := wanted[path]
		switch actual, present := found[path]; {
		case present && !strings.EqualFold(actual, value):
			differences = append(differences, fmt.Sprintf("%s is %s, not %s", path, actual, value))
		case present, implied(path, value):
		case value != emptyObject:
			differences = append(differences, fmt.Sprintf("%s is not set to %s", path, value))
		case !found.has(path):
			differences = append(differences, path+" is missing")
		}
	}
	return differences
}

// definitionDifferences compares an index or a template. What the server has
// beyond the config is no difference: it adds settings, and documents add fields.
func definitionDifferences(wanted, found gjson.Result) []string {
	return unmet(flatten(wanted, definitionPath), flatten(found, definitionPath), isImplied)
}

// definitionPath gives one spelling to paths that the server takes as the same.
func definitionPath(path string) string {
	path = strings.TrimPrefix(path, "template.")
	if setting, ok := strings.CutPrefix(path, "settings."); ok {
		return "settings." + strings.TrimPrefix(setting, "index.")
	}
	if alias, ok := strings.CutSuffix(path, ".routing"); ok && strings.HasPrefix(path, "aliases.") {
		return alias + ".index_routing"
	}
	return strings.ReplaceAll(path, ".properties.", ".")
}

// mappingDefaults are the parameters that the server leaves out of a mapping that it shows.
var mappingDefaults = map[string]string{
	"type": "object", "enabled": "true", "index": "true", "doc_values": "true", "store": "false",
	"coerce": "true", "ignore_malformed": "false", "norms": "false",
	"format": "strict_date_optional_time||epoch_millis",
}

func isImplied(path, value string) bool {
	key := path[strings.LastIndexByte(path, '.')+1:]
	if value == emptyObject {
		return slices.Contains([]string{"settings", "mappings", "aliases", "properties", "index"}, key)
	}
	return strings.HasPrefix(path, "mappings.") && mappingDefaults[key] == value
}

// ruleDifferences compares a lifecycle policy. Here a step beyond the config,
// which may be a delete, is a difference too.
func ruleDifferences(wantedRules, foundRules gjson.Result, isDefault func(path, value string) bool) []string {
	same := func(path string) string { return path }
	wanted, found := flatten(wantedRules, same), flatten(foundRules, same)
	differences := unmet(wanted, found, isDefault)
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if !wanted.has(path) && !isDefault(path, found[path]) {
			differences = append(differences, fmt.Sprintf("it also has %s: %s", path, found[path]))
		}
	}
	return differences
}
