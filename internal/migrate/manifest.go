package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/rawjson"
)

// manifest is the file beside a dump. Whatever writes to a dump removes it first.
type manifest struct {
	format.Manifest
	Catalog
}

// WriteManifest describes a finished dump that has this many lines. A pipe or a device gets no manifest.
func WriteManifest(ctx context.Context, dump string, documents int64, catalog Catalog) error {
	info, ok := format.RegularFile(dump)
	if !ok {
		return nil
	}
	counts := format.Manifest{Version: format.ManifestVersion, Documents: documents, Bytes: info.Size()}
	text, err := json.MarshalIndent(manifest{counts, catalog}, "", "  ")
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
func DescribeFiles(files *format.Reader) (catalog Catalog, err error) {
	manifests, err := files.Manifests()
	if err != nil {
		return catalog, refuse("%v", err)
	}
	var undescribed []string
	for _, path := range files.RegularFiles() {
		if manifests[path] == nil {
			undescribed = append(undescribed, path)
			continue
		}
		var m manifest
		if err := rawjson.Decode(manifests[path], &m); err != nil {
			return catalog, refuse("the manifest of %s is corrupt (%v): restore it, or remove it", path, err)
		}
		catalog.Flavor, catalog.Partial = m.Flavor, cmp.Or(catalog.Partial, m.Partial)
		for _, d := range m.Definitions {
			if known := catalog.holding(d.Name); known == nil {
				catalog.Definitions = append(catalog.Definitions, d)
			} else {
				known.Mappings, _ = mergeMappings(known.Mappings, d.Mappings)
				known.Settings.spanAlso(d.Settings)
			}
		}
	}
	if len(undescribed) == 0 {
		return catalog, nil
	}
	// This reader keeps the survey of a table, which one of addNamesIn's would make again.
	if widest, _ := files.Detect(); widest == format.CSV {
		return catalog, nil
	}
	for _, path := range undescribed {
		catalog.addNamesIn(path, files.Format(), namesSought/len(undescribed))
	}
	return catalog, nil
}

// addNamesIn looks at the start of a file. Route meets the indices further on, and the load any failure.
func (c *Catalog) addNamesIn(path string, as format.Format, limit int) {
	reader, err := format.NewReader([]string{path}, as)
	if err != nil {
		return
	}
	defer reader.Close()
	if as, _ = reader.Detect(); as != format.Dump && as != format.Bulk && as != format.Rejects {
		return
	}
	for size, last := 0, ""; size <= limit; {
		batch, err := reader.Next()
		if err != nil {
			return
		}
		for _, record := range batch.Records {
			if record.Index != last && record.Index != "" && record.ID != "" {
				last = record.Index
				c.Add(last)
			}
			size += len(record.Body) + len(record.ID)
		}
	}
}
