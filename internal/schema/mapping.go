package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"

	"github.com/esferry/esferry/internal/cluster"
)

// defaults are the index settings that change what a mapping means.
type defaults struct {
	ignoreAbove     int
	coerce          bool
	ignoreMalformed bool
	analyzer        bool
	searchAnalyzer  bool
	skipsFields     bool // a new field past fieldLimit is stored, but not mapped
	fieldLimit      int
	unfamiliar      bool
	elasticsearch   bool
}

const (
	// logsIgnoreAbove is Elasticsearch's unlisted default in the logsdb index mode.
	logsIgnoreAbove = 8191
	usualFieldLimit = 1000
)

func readDefaults(settings gjson.Result, flavor cluster.Flavor) defaults {
	mode := cmp.Or(cluster.Mode(strings.ToLower(settings.Get("mode").Str)), cluster.StandardMode)
	logs := mode == cluster.LogsMode
	unfamiliar := !slices.Contains([]cluster.Mode{cluster.StandardMode, cluster.LookupMode, cluster.LogsMode, cluster.TimeSeriesMode}, mode)
	d := defaults{
		ignoreAbove:     NoLimit,
		coerce:          flag(settings.Get("mapping.coerce"), true),
		ignoreMalformed: flag(settings.Get("mapping.ignore_malformed"), logs || unfamiliar),
		analyzer:        settings.Get("analysis.analyzer.default").Exists(),
		searchAnalyzer:  settings.Get("analysis.analyzer.default_search").Exists(),
		skipsFields:     flag(settings.Get("mapping.total_fields.ignore_dynamic_beyond_limit"), logs || unfamiliar),
		fieldLimit:      cmp.Or(int(settings.Get("mapping.total_fields.limit").Int()), usualFieldLimit),
		unfamiliar:      unfamiliar,
		elasticsearch:   flavor == cluster.Elasticsearch,
	}
	if logs {
		d.ignoreAbove = logsIgnoreAbove
	}
	if limit := settings.Get("mapping.ignore_above"); limit.Exists() {
		d.ignoreAbove = int(limit.Int())
	}
	return d
}

func flag(value gjson.Result, otherwise bool) bool {
	if value.Exists() {
		return value.Bool()
	}
	return otherwise
}

// mapping is shared by indices that are mapped alike.
type mapping struct {
	indices []string
	columns map[string]Definition
	// open says, for the root ("") and each column, whether documents may hold
	// fields below it that are not mapped.
	open map[string]bool
	flat bool // some object has subobjects turned off

	defaults defaults
	source   gjson.Result
	copiedTo []string
}

func readMapping(root gjson.Result, d defaults) *mapping {
	m := &mapping{columns: map[string]Definition{}, open: map[string]bool{}, defaults: d, source: root.Get("_source")}
	m.defaults.unfamiliar = d.unfamiliar || !flag(root.Get("_field_names.enabled"), true) // on which `exists` relies
	m.readObject(root, "", "", false)
	for _, section := range []string{"runtime", "derived"} {
		for name, spec := range root.Get(section).ForEach {
			field := Field{Path: name.Str, Source: name.Str, Type: spec.Get("type").Str, Format: spec.Get("format").Str}
			field.InSource = !spec.Get("script").Exists()
			m.columns[name.Str] = Definition{Field: field}
		}
	}
	names := slices.Sorted(maps.Keys(m.columns))
	for _, name := range names {
		column := m.columns[name]
		column.Borrows = column.Borrows || slices.Contains(m.copiedTo, column.Source)
		m.columns[name] = column
	}
	for _, name := range names {
		if m.columns[name].Role == MultiField {
			m.pair(name, m.columns[name].Source)
		}
	}
	for _, name := range names {
		if alias := m.columns[name]; alias.Role == Alias {
			target := m.columns[alias.Path]
			target.Role = Alias
			m.columns[name] = target
		}
	}
	return m
}

func (m *mapping) readObject(object gjson.Result, path, nested string, open bool) {
	if dynamic := object.Get("dynamic"); dynamic.Exists() {
		open = strings.HasPrefix(dynamic.String(), "false")
	}
	m.flat = m.flat || object.Get("subobjects").Exists() && !object.Get("subobjects").Bool()
	enabled := flag(object.Get("enabled"), true)
	m.open[path] = open || !enabled
	for key, spec := range object.Get("properties").ForEach {
		name := strings.TrimPrefix(path+"."+key.Str, ".")
		field := m.readField(spec, name, name, nested)
		if !enabled {
			field.Searchable, field.Sortable = false, false
			m.columns[name], m.open[name] = Definition{Field: field}, true
			continue
		}
		m.columns[name] = Definition{Field: field}
		switch field.Type {
		case "alias":
			m.columns[name] = Definition{Field: Field{Path: spec.Get("path").Str}, Role: Alias}
		case "object":
			m.readObject(spec, name, nested, open)
		case "nested":
			m.readObject(spec, name, name, open)
		default:
			m.open[name] = field.Kind() == Untyped // such as flattened and geo_point
		}
		for key, spec := range spec.Get("fields").ForEach {
			multi := m.readField(spec, name+"."+key.Str, name, nested)
			m.columns[multi.Path] = Definition{Field: multi, Role: MultiField}
		}
		for _, target := range spec.Get("copy_to").Array() {
			m.copiedTo = append(m.copiedTo, target.Str)
		}
	}
}

// familiarParameters are those that readField allows for, and those that change no result.
var familiarParameters = strings.Fields(`
	type index doc_values fields copy_to null_value normalizer scaling_factor format locale meta script value
	coerce ignore_malformed ignore_above analyzer search_analyzer
	boost eager_global_ordinals fielddata fielddata_frequency_filter index_options index_phrases index_prefixes norms
	normalizer_skip_store_original_value on_script_error position_increment_gap search_quote_analyzer similarity skip_list
	split_queries_on_whitespace store synthetic_source_keep term_vector time_series_dimension time_series_metric`)

func (m *mapping) readField(spec gjson.Result, path, source, nested string) Field {
	f := Field{
		Path:          path,
		Source:        source,
		Type:          cmp.Or(spec.Get("type").Str, "object"),
		Nested:        nested,
		InSource:      m.keeps(source),
		Searchable:    flag(spec.Get("index"), true),
		IgnoreAbove:   NoLimit,
		NullValue:     spec.Get("null_value").Raw,
		Normalized:    spec.Get("normalizer").Str != "",
		ScalingFactor: spec.Get("scaling_factor").Num,
		Format:        spec.Get("format").Str,
	}
	f.Skippable, f.OnElasticsearch = m.defaults.skipsFields, m.defaults.elasticsearch && f.Kind() == Date
	f.Unfamiliar = m.defaults.unfamiliar
	for parameter := range spec.ForEach {
		f.Unfamiliar = f.Unfamiliar || !slices.Contains(familiarParameters, parameter.Str)
	}
	f.Digits = f.Type == "keyword" && spec.Get("meta.values").Str == "integers"
	f.Borrows = f.Type == "constant_keyword" || spec.Get("script").Exists()
	f.Sortable = flag(spec.Get("doc_values"), !f.IsAnalyzed())
	f.SearchAnalyzer = f.IsAnalyzed() && (m.defaults.searchAnalyzer || spec.Get("search_analyzer").Exists())
	f.StandardWords = f.IsAnalyzed() && !m.defaults.analyzer && !spec.Get("analyzer").Exists()
	f.Coerce = f.Kind() == Number && !f.Digits && flag(spec.Get("coerce"), m.defaults.coerce)
	if (f.Kind() != Text && !f.Digits) || f.Type == "ip" {
		f.IgnoreMalformed = flag(spec.Get("ignore_malformed"), m.defaults.ignoreMalformed)
	}
	if limit := spec.Get("ignore_above"); limit.Exists() {
		f.IgnoreAbove = int(limit.Int())
	} else if f.Type == "keyword" || f.Type == "wildcard" {
		f.IgnoreAbove = m.defaults.ignoreAbove
	}
	return f
}

// pair makes twins of a multi-field and its parent, if one is analyzed and the other a keyword.
func (m *mapping) pair(a, b string) {
	if m.columns[a].IsAnalyzed() {
		a, b = b, a
	}
	keyword, analyzed := m.columns[a], m.columns[b]
	if keyword.Type != "keyword" || !analyzed.IsAnalyzed() {
		return
	}
	keyword.Twin = analyzed.Field
	if keyword.Searchable && (analyzed.Twin.Path == "" || analyzed.Twin.Normalized) {
		analyzed.Twin = keyword.Field
	}
	m.columns[a], m.columns[b] = keyword, analyzed
}

// keeps reports whether the server keeps the field at path in _source.
func (m *mapping) keeps(path string) bool {
	covers := func(pattern gjson.Result) bool { return selects(pattern.Str, path) }
	reaches := func(pattern gjson.Result) bool { return covers(pattern) || strings.HasPrefix(pattern.Str, path+".") }
	includes := m.source.Get("includes").Array()
	return flag(m.source.Get("enabled"), true) &&
		!slices.ContainsFunc(m.source.Get("excludes").Array(), covers) &&
		(len(includes) == 0 || slices.ContainsFunc(includes, reaches))
}

// selects reports whether a pattern of the server's source filter takes in the field at path.
func selects(pattern, path string) bool {
	pattern = strings.NewReplacer(`\`, `\\`, "?", `\?`).Replace(pattern) // only * is special
	return match.Match(path, pattern) || match.Match(path, pattern+".*")
}

// lookup also finds what documents may hold without its being mapped.
func (m *mapping) lookup(name string) (Definition, bool) {
	if column, mapped := m.columns[name]; mapped {
		return column, true
	}
	for above := parent(name); ; above = parent(above) {
		// Under subobjects: false, a.b may stand beside the value a.
		if open, known := m.open[above]; known && (open || !m.flat || m.columns[above].Kind() == Object || above == "") {
			return Definition{Field: Field{Path: name, Source: name, InSource: m.keeps(name)}}, open || m.defaults.skipsFields
		}
	}
}

// mayBeFull reports whether fields are likely to have been skipped. One may need several places.
func (m *mapping) mayBeFull() bool {
	const largestField = 20
	return m.defaults.skipsFields && len(m.columns)+largestField > m.defaults.fieldLimit
}

func (m *mapping) hasFieldsBelow(name string) bool {
	for other := range m.columns {
		if strings.HasPrefix(other, name+".") {
			return true
		}
	}
	return false
}

func (m *mapping) has(name string) bool {
	_, found := m.lookup(name)
	return found
}

func parent(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }
