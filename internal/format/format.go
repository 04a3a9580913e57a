// Package format reads and writes files of documents: JSON lines, JSON arrays,
// elasticdump's lines, the bulk API's NDJSON, rejects and CSV, plain or
// compressed. Documents pass through it as bytes.
package format

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Format names the layout of a file.
type Format string

// The formats. Auto and JSON can only be read.
const (
	Auto    Format = "auto"
	NDJSON  Format = "ndjson"
	JSON    Format = "json"
	Dump    Format = "dump"
	Bulk    Format = "bulk"
	CSV     Format = "csv"
	Rejects Format = "rejects"
)

// Stdio is the path that stands for standard input or standard output.
const Stdio = "-"

// Limits on input. Past one, the refusal names the limit and the line.
const (
	// MaxRecordSize leaves room for a document of 100 MB, the most that a
	// server takes, with its envelope.
	MaxRecordSize = 128 << 20
	// MaxColumns is the widest table that a spreadsheet holds.
	MaxColumns = 16384
)

// Readable lists the formats that a Reader takes.
func Readable() []Format { return []Format{Auto, NDJSON, JSON, Dump, Bulk, CSV, Rejects} }

// Writable lists the formats that a Writer takes.
func Writable() []Format { return []Format{NDJSON, Dump, Bulk, CSV, Rejects} }

func (f Format) oneOf(known []Format) error {
	if !slices.Contains(known, f) {
		return fmt.Errorf("the format %q is not one of %v", f, known)
	}
	return nil
}

// ForName returns CSV if the file's name says so, in any letter case and
// under any compression suffix, and otherwise the given format.
func ForName(path string, otherwise Format) Format {
	if ext := extension(path); ext == ".csv" || ext == ".tsv" {
		return CSV
	}
	return otherwise
}

// foreignExtensions promise a format or a compression that a Writer does not make.
const foreignExtensions = ".xlsx .xlsm .xlsb .xls .ods .numbers .parquet .avro .orc .arrow .feather .bson .cbor .msgpack " +
	".sqlite .sqlite3 .db .duckdb .sql .xml .html .yaml .yml .pdf .docx .geojson " +
	".zip .7z .rar .tar .tgz .bz2 .xz .lz .lz4 .lzma .lzo .br .sz .snappy .z .gz .gzip .zst .zstd"

// CheckName refuses to write a file that other programs would take for something else.
func CheckName(path string) error {
	if ext := extension(path); slices.Contains(strings.Fields(foreignExtensions), ext) && !IsStream(path) {
		return fmt.Errorf("cannot write %s: esferry makes no %s files; end the name with .jsonl, .csv or .tsv, and then perhaps .gz or .zst", path, ext)
	}
	return nil
}

// extension returns the lower-case extension under any compression suffix.
func extension(path string) string { return strings.ToLower(filepath.Ext(withoutCompression(path))) }

func withoutCompression(path string) string {
	if compressionForName(path) == uncompressed {
		return path
	}
	return strings.TrimSuffix(path, filepath.Ext(path))
}

// The actions that the formats tell apart.
const (
	actionIndex  = "index"
	actionCreate = "create"
	actionUpdate = "update"
	actionUpsert = "upsert"
	actionDelete = "delete"
	// actionUnknown marks a bulk action line that could not be read, so that
	// a replay of it is refused and not stored as a document.
	actionUnknown = "unknown"
)

// Meta says what to do with a document and where. Empty means not given.
type Meta struct {
	ID       string
	Index    string
	Routing  string
	Action   string
	Pipeline string
	// Type is the mapping type. Before Elasticsearch 6, each had ids of its own.
	Type string
	// Options is a JSON object with the other keys of a bulk action line.
	Options string
	// Columns lists, with commas, which of _id, _index and _routing were columns of a table.
	Columns string
	// Lifted lists, with commas, the fields of a JSON document that are its metadata.
	Lifted string
	// IDField, in place of an ID, is the dotted path or the expression that should have given one.
	IDField string
}

// holdsDocument reports whether the body is a whole document.
func (m *Meta) holdsDocument() bool {
	return m.Action == "" || m.Action == actionIndex || m.Action == actionCreate
}

// needsID reports whether the body is a document for which any id will do.
func (m *Meta) needsID() bool { return m.ID == "" && m.IDField == "" && m.holdsDocument() }

// Record is one document or operation.
type Record struct {
	// Body is empty for a delete. A Reader never reuses its memory.
	Body []byte
	Meta
	// Err is why the record is rejected. A Reader sets it on a malformed
	// record, whose Body then holds the original bytes. The rejects format
	// writes it as the reason.
	Err error
}

// lineError places a cause in a file.
func lineError(name string, line int, cause error) error {
	return fmt.Errorf("%s, line %d: %w", name, line, cause)
}
