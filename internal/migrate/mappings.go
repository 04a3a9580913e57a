package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
)

func child(parent object, key string) object {
	member, _ := parent[key].(object)
	return member
}

func typeOf(field object) string {
	name, _ := field["type"].(string)
	return cmp.Or(name, "object")
}

// mergeMappings returns first with the fields that only second has, and
// describes those to which the two give different types. It changes neither.
func mergeMappings(first, second object) (merged object, conflicts []string) {
	var merge func(prefix string, first, second object) object
	merge = func(prefix string, first, second object) object {
		if len(child(second, "properties")) == 0 {
			return first
		}
		merged, properties := object{}, object{}
		maps.Copy(merged, first)
		maps.Copy(properties, child(first, "properties"))
		for _, name := range slices.Sorted(maps.Keys(child(second, "properties"))) {
			switch ours, theirs := child(properties, name), child(child(second, "properties"), name); {
			case ours == nil:
				properties[name] = theirs
			case typeOf(ours) != typeOf(theirs):
				conflicts = append(conflicts, fmt.Sprintf("the field %s%s is both %s and %s", prefix, name, typeOf(ours), typeOf(theirs)))
			default:
				properties[name] = merge(prefix+name+".", ours, theirs)
			}
		}
		merged["properties"] = properties
		return merged
	}
	merged = merge("", first, second)
	return merged, conflicts
}

// unmapped returns those fields of wanted that found does not have, or nil.
// With modest set it adds none where found has rules for new fields.
func unmapped(wanted, found object, modest bool) object {
	dynamic, limited := found["dynamic"]
	if modest && (found["dynamic_templates"] != nil || found["enabled"] == false || (limited && fmt.Sprint(dynamic) != "true")) {
		return nil
	}
	properties := object{}
	for name := range child(wanted, "properties") {
		field, mapped := child(child(wanted, "properties"), name), child(child(found, "properties"), name)
		if mapped == nil {
			properties[name] = field
		} else if kind := typeOf(mapped); kind == "object" || kind == "nested" {
			if inner := unmapped(field, mapped, modest); inner != nil {
				inner["type"], properties[name] = kind, inner
			}
		}
	}
	if len(properties) == 0 {
		return nil
	}
	return object{"properties": properties}
}

// foreignFields names every field whose type the server is known to lack.
func foreignFields(server cluster.Server, prefix string, mapping object) (problems []string) {
	for _, group := range []string{"properties", "fields"} {
		for _, name := range slices.Sorted(maps.Keys(child(mapping, group))) {
			field := child(child(mapping, group), name)
			if nearest, lacks := server.LacksFieldType(typeOf(field)); lacks {
				problem := fmt.Sprintf("the field %s%s has the type %s, which %v lacks", prefix, name, typeOf(field), server)
				if nearest != "" {
					problem += " (the nearest is " + nearest + ")"
				}
				problems = append(problems, problem)
			}
			problems = append(problems, foreignFields(server, prefix+name+".", field)...)
		}
	}
	return problems
}
