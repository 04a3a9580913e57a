package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
)

// translation respells a definition for a server of another version or product.
// It leaves out only what changes neither which documents are taken nor how they are stored.
type translation struct {
	target   cluster.Server
	note     func(string)
	settings Settings
	mappings object
}

// translate changes neither of its arguments.
func translate(target cluster.Server, note func(string), settings Settings, mappings object) (Settings, object) {
	t := translation{target: target, note: note, settings: Settings{}}
	maps.Copy(t.settings, settings)
	_ = rawjson.Decode(encode(mappings), &t.mappings) // a deep copy
	t.spellOutLogsMode()
	t.spellOutLimits()
	t.renameSettings()
	t.moveSourceMode()
	t.dropParameters()
	if target.AtLeast(cluster.Elasticsearch, 8, 0) {
		t.renameDateFormats()
		if _, set := t.mappings["_field_names"]; set {
			delete(t.mappings, "_field_names")
			t.note("the mapping's _field_names is left out: the target no longer has its options")
		}
	}
	return t.settings, t.mappings
}

const (
	ignoreMalformed   = "index.mapping.ignore_malformed"
	ignoreAbove       = "index.mapping.ignore_above"
	ignoreBeyondLimit = "index.mapping.total_fields.ignore_dynamic_beyond_limit"
)

// losesLogsMode reports whether the target lacks a mode that made the source take more documents.
func losesLogsMode(target cluster.Server, settings Settings) bool {
	return strings.HasPrefix(strings.ToLower(settings.text(cluster.ModeSetting)), string(cluster.LogsMode)) && !target.AtLeast(cluster.Elasticsearch, 8, 15)
}

func (t *translation) spellOutLogsMode() {
	if !losesLogsMode(t.target, t.settings) {
		return
	}
	t.note(omission(cluster.ModeSetting, t.settings[cluster.ModeSetting], "the target has no such mode, and gets the ignore_malformed and ignore_above that it implies"))
	delete(t.settings, cluster.ModeSetting)
	for name, value := range map[string]string{ignoreMalformed: "true", ignoreAbove: "8191", ignoreBeyondLimit: "true"} {
		t.settings[name] = cmp.Or(t.settings.text(name), value)
	}
}

// fullMargin is how near to its limit a mapping may have come when the server began to pass over new fields.
const fullMargin = 20

// spellOutLimits puts into the mapping what newer servers have as settings.
func (t *translation) spellOutLimits() {
	if longest, err := strconv.Atoi(t.settings.text(ignoreAbove)); err == nil && !t.target.AtLeast(cluster.Elasticsearch, 8, 16) {
		delete(t.settings, ignoreAbove)
		eachField(t.mappings, "", func(_ string, field object) {
			if typeOf(field) == "keyword" && field["ignore_above"] == nil {
				field["ignore_above"] = longest
			}
		})
	}
	if t.settings.text(ignoreBeyondLimit) != "true" || t.target.AtLeast(cluster.Elasticsearch, 8, 13) {
		return
	}
	delete(t.settings, ignoreBeyondLimit)
	limit, _ := strconv.Atoi(t.settings.text(fieldLimit))
	if limit = cmp.Or(limit, defaultFieldLimit); t.mappings == nil || countFields(t.mappings)+fullMargin <= limit {
		return
	}
	t.note("it has reached its limit of fields, past which the target would reject documents, so new fields are stored and not mapped (dynamic: false)")
	closeFor := func(_ string, field object) {
		if fmt.Sprint(field["dynamic"]) == "true" {
			field["dynamic"] = false
		}
	}
	eachField(t.mappings, "", closeFor)
	if closeFor("", t.mappings); t.mappings["dynamic"] == nil {
		t.mappings["dynamic"] = false
	}
}

var (
	oldAnalysisTypes = map[string]string{"nGram": "ngram", "edgeNGram": "edge_ngram", "delimited_payload_filter": "delimited_payload"}
	// foreignCodecs holds, for each flavor, its nearest to the codecs that only the other has.
	foreignCodecs = map[cluster.Flavor]map[string]string{
		cluster.Elasticsearch: {"lz4": "default", "zlib": "best_compression", "zstd": "best_compression", "zstd_no_dict": "best_compression"},
		cluster.OpenSearch:    {"legacy_default": "default", "legacy_best_compression": "best_compression"},
	}
)

func (t *translation) renameSettings() {
	for _, name := range slices.Sorted(maps.Keys(t.settings)) {
		var renamed string
		switch value := t.settings.text(name); {
		case name == "index.codec":
			renamed = foreignCodecs[t.target.Flavor][value]
		case within(name, "analysis.tokenizer", "analysis.filter") && strings.HasSuffix(name, ".type"):
			renamed = oldAnalysisTypes[value]
		}
		if renamed != "" {
			t.note(fmt.Sprintf("%s: %v becomes %s", name, t.settings[name], renamed))
			t.settings[name] = renamed
		}
	}
}

// moveSourceMode is for Elasticsearch 9, which takes the mode in a mapping and ignores it, and for servers without one.
func (t *translation) moveSourceMode() {
	source := child(t.mappings, "_source")
	mode, set := source["mode"]
	if !set || t.target.Flavor == cluster.Elasticsearch && t.target.Major == 8 {
		return
	}
	if delete(source, "mode"); len(source) == 0 {
		delete(t.mappings, "_source")
	}
	t.settings[cluster.SourceModeSetting] = mode // a server that lacks it says so
}

func (t *translation) dropParameters() {
	eachField(t.mappings, "", func(_ string, field object) {
		for _, parameter := range t.target.LacksParameters(typeOf(field)) {
			if _, set := field[parameter]; set {
				delete(field, parameter)
				t.note(fmt.Sprintf("the mapping parameter %s is left out: %v lacks it", parameter, t.target))
			}
		}
	})
}

var (
	camelCaseFormat = regexp.MustCompile(`^(strict|basic|date|hour|ordinal|t|time|week|weekyear|year)([A-Z][a-z]*)+$`)
	capital         = regexp.MustCompile(`[A-Z]`)
)

// currentDateFormat gives the built-in formats among several the names that Elasticsearch 8 still has.
func currentDateFormat(formats string) string {
	parts := strings.Split(formats, "||")
	for i, part := range parts {
		if camelCaseFormat.MatchString(part) {
			parts[i] = strings.ToLower(capital.ReplaceAllString(part, "_$0"))
		}
		if parts[i] == "week_year" {
			parts[i] = "weekyear"
		}
	}
	return strings.Join(parts, "||")
}

func (t *translation) renameDateFormats() {
	renamed := func(value any) any {
		format, _ := value.(string)
		if current := currentDateFormat(format); current != format {
			t.note(fmt.Sprintf("the date format %s becomes %s", format, current))
			return current
		}
		return value
	}
	eachField(t.mappings, "", func(_ string, field object) {
		if format, set := field["format"]; set {
			field["format"] = renamed(format)
		}
	})
	formats, _ := t.mappings["dynamic_date_formats"].([]any)
	for i := range formats {
		formats[i] = renamed(formats[i])
	}
}
