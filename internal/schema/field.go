package schema

import (
	"sync"

	"github.com/esferry/esferry/internal/dateformat"
)

// Kind is how the values of a type compare.
type Kind int

// The kinds.
const (
	// Untyped values are whatever the document holds.
	Untyped Kind = iota
	Text
	Number
	Date
	Boolean
	Object
)

func (k Kind) String() string {
	return [...]string{"untyped", "text", "number", "date", "boolean", "object"}[k]
}

// Field is one entry of a mapping, with the index's defaults filled in.
type Field struct {
	Path   string // its name in queries
	Source string // where its values stand in a document
	Type   string // empty for a field that is stored but not mapped
	Nested string // the path of the innermost nested object around it

	InSource   bool // false if the server leaves it out of _source
	Searchable bool
	Sortable   bool

	// What makes the index differ from the documents.
	IgnoreAbove     int    // in UTF-16 units; NoLimit if every string is indexed
	NullValue       string // JSON; empty if a null is not indexed
	Normalized      bool
	SearchAnalyzer  bool // queries are analyzed otherwise than documents
	StandardWords   bool // documents are analyzed by the standard analyzer
	Coerce          bool
	IgnoreMalformed bool
	Borrows         bool // the index holds values that the field itself does not
	ScalingFactor   float64
	// Skippable says that a document may have come while the index had no room for the field.
	Skippable bool
	// Unfamiliar says that its mapping or the index's mode may make it differ in a way that is not known here.
	Unfamiliar bool

	Format          string // of a date
	OnElasticsearch bool   // set for a date, of which the products read some differently
	Digits          bool   // a keyword that copy has marked as holding integers too long for any other type
}

// NoLimit is the IgnoreAbove of a field that indexes strings of any length.
const NoLimit = 1<<31 - 1

// Kind is how the field's values compare.
func (f Field) Kind() Kind {
	if f.Digits {
		return Number
	}
	switch f.Type {
	case "keyword", "constant_keyword", "wildcard", "text", "match_only_text", "search_as_you_type", "ip", "version":
		return Text
	case "double", "float", "half_float", "scaled_float":
		return Number
	case "date", "date_nanos":
		return Date
	case "boolean":
		return Boolean
	case "object", "nested":
		return Object
	}
	if f.IsInteger() {
		return Number
	}
	return Untyped
}

// IsInteger reports whether the index keeps whole numbers only.
func (f Field) IsInteger() bool {
	switch f.Type {
	case "long", "integer", "short", "byte", "unsigned_long":
		return true
	}
	return false
}

// IsAnalyzed reports whether the index keeps the words of a string.
func (f Field) IsAnalyzed() bool { return f.Type == "text" || f.Type == "match_only_text" }

// Dates reads the field's values as dates.
func (f Field) Dates() *dateformat.Format {
	switch {
	case f.Format == "" && f.OnElasticsearch:
		return elasticsearchDates()
	case f.Format == "":
		return openSearchDates()
	case f.OnElasticsearch:
		return dateformat.NewElasticsearch(f.Format)
	}
	return dateformat.New(f.Format)
}

// These are for every field that names no format, so they are compiled once.
var (
	elasticsearchDates = sync.OnceValue(func() *dateformat.Format { return dateformat.NewElasticsearch(dateformat.Default).OrTyped() })
	openSearchDates    = sync.OnceValue(func() *dateformat.Format { return dateformat.New(dateformat.Default).OrTyped() })
)

// Role is how a column comes by its values.
type Role int

// The roles.
const (
	Stored     Role = iota // they stand under the column's own name
	MultiField             // they are its parent's, indexed another way
	Alias                  // it is another name for Field.Path
)

// Definition is what one mapping says of a column.
type Definition struct {
	Field
	Role Role
	// Twin holds the same strings: the keyword of an analyzed field, or the
	// analyzed field of a keyword. Its Path is empty if there is none.
	Twin Field
}
