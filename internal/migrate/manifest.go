package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/rawjson"
)

// manifestVersion changes only when an older release would misread a manifest.
const manifestVersion = 1

// manifest is the file beside a dump. Whatever writes to a dump removes it first.
type manifest struct {
	Version   int   `json:"version"`
	Documents int64 `json:"documents"`
	Bytes     int64 `json:"bytes"` // of the dump as it was written
	// Unfinished stands alone, beside a dump that its checkpoint's next run has to complete.
	Unfinished bool `json:"unfinished,omitempty"`
	Catalog
}

// WriteManifest describes a finished dump that has this many lines. A pipe or a device gets no manifest.
func WriteManifest(ctx context.Context, dump string, documents int64, catalog Catalog) error {
	info, ok := format.RegularFile(dump)
	if !ok {
		return nil
	}
	text, err := json.MarshalIndent(manifest{Version: manifestVersion, Documents: documents, Bytes: info.Size(), Catalog: catalog}, "", "  ")
	if err == nil {
		err = checkpoint.File(dump+format.ManifestSuffix).Save(ctx, append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("the dump is complete, but its mappings and settings could not be saved beside it: %w", err)
	}
	return nil
}

// namesSought bounds the wait for the names of the indices in files without a manifest.
const namesSought = 8 << 20

// DescribeFiles returns what is known of the indices that files came from, and
// refuses a dump that is not what its manifest describes.
func DescribeFiles(pattern string, as format.Format) (catalog Catalog, err error) {
	paths, err := format.RegularFiles(pattern)
	if err != nil {
		return catalog, err
	}
	var undescribed []string
	for _, path := range paths {
		m, err := readManifest(path)
		if errors.Is(err, fs.ErrNotExist) || (as != format.Auto && as != format.Dump) {
			undescribed = append(undescribed, path)
			continue
		} else if err != nil {
			return catalog, err
		}
		if err := m.check(path); err != nil {
			return catalog, err
		}
		catalog.Flavor = m.Flavor
		for _, d := range m.Definitions {
			if known := catalog.holding(d.Name); known == nil {
				catalog.Definitions = append(catalog.Definitions, d)
			} else {
				known.Mappings, _ = mergeMappings(known.Mappings, d.Mappings)
			}
		}
	}
	for _, path := range undescribed {
		catalog.addNamesIn(path, as, namesSought/len(undescribed))
	}
	return catalog, nil
}

func readManifest(dump string) (m manifest, err error) {
	path := dump + format.ManifestSuffix
	text, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	// A newer manifest may have any shape, so its version counts even where the rest does not decode.
	err = rawjson.Decode(bytes.TrimPrefix(text, []byte("\ufeff")), &m)
	switch {
	case m.Version > manifestVersion:
		return m, refuse("%s has format version %d, and this release reads up to %d: upgrade esferry", path, m.Version, manifestVersion)
	case err == nil && m.Version < 1:
		err = errors.New("it has no version")
	}
	if err != nil {
		return m, refuse("%s is corrupt (%v): restore it, or remove it to use the dump without its mappings and settings", path, err)
	}
	return m, nil
}

// check counts the documents of a dump whose size has changed, as it also does by an edit or another compression.
func (m manifest) check(dump string) error {
	if m.Unfinished {
		return refuse("%s is unfinished: run its export again to the end, or remove %s to use what is there", dump, dump+format.ManifestSuffix)
	}
	if info, ok := format.RegularFile(dump); ok && info.Size() == m.Bytes {
		return nil
	}
	var documents int64
	err := eachRecord(dump, format.Dump, func(record *format.Record) bool {
		if record.Err == nil {
			documents++
		}
		return true
	})
	counts := fmt.Sprintf("it holds %d whole documents, and %s counts %d", documents, dump+format.ManifestSuffix, m.Documents)
	switch {
	case err != nil:
		return refuse("%s was cut short or damaged (%v): %s; remove that file to use what is there", dump, err, counts)
	case documents < m.Documents:
		return refuse("%s was cut short: %s; remove that file to use what is there", dump, counts)
	case documents > m.Documents:
		return refuse("%s is not the dump that was exported: %s; remove that file to use the dump without it", dump, counts)
	}
	return nil
}

// addNamesIn looks at the start of a file. Route meets the indices further on, and the load any failure.
func (c *Catalog) addNamesIn(path string, as format.Format, limit int) {
	if as, _ = format.Detect(path, as); as != format.Dump && as != format.Bulk && as != format.Rejects {
		return
	}
	size, last := 0, ""
	_ = eachRecord(path, as, func(record *format.Record) bool {
		if record.Index != last && record.Index != "" && record.ID != "" {
			last = record.Index
			c.Add(last)
		}
		size += len(record.Body) + len(record.ID)
		return size < limit
	})
}

func eachRecord(path string, as format.Format, visit func(*format.Record) (more bool)) error {
	reader, err := format.NewReader([]string{path}, as)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i := range batch.Records {
			if !visit(&batch.Records[i]) {
				return nil
			}
		}
	}
}
