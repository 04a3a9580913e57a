package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

const (
	// ManifestSuffix is added to a dump's name to name the file that describes the dump.
	ManifestSuffix = ".meta.json"
	// ManifestVersion changes only when an older release would misread a manifest.
	ManifestVersion = 1
)

// Manifest is the part of that file that tells whether the dump is whole.
type Manifest struct {
	Version   int   `json:"version"`
	Documents int64 `json:"documents"`
	Bytes     int64 `json:"bytes"` // of the dump as it was written
	// Unfinished stands alone, beside a dump that its checkpoint's next run has to complete.
	Unfinished bool `json:"unfinished,omitempty"`
}

// RegularFile reports whether path is a file that can have a manifest beside it.
func RegularFile(path string) (fs.FileInfo, bool) {
	info, err := os.Stat(path)
	borrowed := path == Stdio || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/")
	return info, err == nil && info.Mode().IsRegular() && !borrowed
}

func isRegular(path string) bool {
	_, regular := RegularFile(path)
	return regular
}

// namesakes are the other names that a file can have had before it was packed or unpacked.
func namesakes(path string) (names []string) {
	for _, suffix := range []string{"", ".gz", ".zst", ".gzip", ".zstd"} {
		if name := withoutCompression(path) + suffix; name != path {
			names = append(names, name)
		}
	}
	return names
}

// isManifest keeps a pattern from reading a dump's manifest as documents.
func isManifest(path string) bool {
	dump, named := strings.CutSuffix(path, ManifestSuffix)
	return named && (isRegular(dump) || slices.ContainsFunc(namesakes(dump), isRegular))
}

// Manifests comes before Next, and refuses a dump that is not what its manifest
// describes. It returns the text of the manifests by the paths of their dumps.
func (r *Reader) Manifests() (map[string][]byte, error) {
	if r.manifests != nil || r.format != Auto && r.format != Dump {
		return r.manifests, nil
	}
	manifests := map[string][]byte{}
	for _, f := range r.files {
		if !isRegular(f.path) {
			continue
		}
		text, err := r.manifestOf(f)
		if err != nil {
			return nil, err
		} else if text != nil {
			manifests[f.path] = text
		}
	}
	r.manifests = manifests
	return manifests, nil
}

// manifestOf also finds the manifest that was left behind when the dump was packed or unpacked.
func (r *Reader) manifestOf(f file) ([]byte, error) {
	for _, name := range append([]string{f.path}, namesakes(f.path)...) {
		path := name + ManifestSuffix
		if !isRegular(path) || name != f.path && !r.holdsDump(f) {
			continue
		}
		text, err := checkManifest(path, f)
		// Beside a dump of its own, it may have nothing to do with this one.
		if err == nil || name == f.path || !isRegular(name) {
			return text, err
		}
	}
	return nil, nil
}

func (r *Reader) holdsDump(f file) bool {
	s, err := r.open(f, nil)
	if err != nil {
		return false // Next reports it
	}
	defer r.putBack(s)
	return s.format() == Dump
}

func checkManifest(path string, dump file) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, cannot("read", path, err)
	}
	text = bytes.TrimPrefix(text, []byte(utf8BOM))
	// A newer manifest may have any shape, so its version counts even where the rest does not decode.
	var m Manifest
	if err = rawjson.Decode(text, &m); err == nil && m.Version < 1 {
		err = errors.New("it has no version")
	}
	switch {
	case m.Version > ManifestVersion:
		return nil, fmt.Errorf("%s has format version %d, and this release reads up to %d: upgrade esferry", path, m.Version, ManifestVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is corrupt (%w): restore it, or remove it to use the dump without its mappings and settings", path, err)
	case m.Unfinished:
		return nil, fmt.Errorf("%s is unfinished: run its export again to the end, or remove %s to use what is there", dump.path, path)
	case m.Bytes == dump.size:
		return text, nil
	}
	// An edit or another compression changes the size too.
	documents, err := countDocuments(dump)
	counts := fmt.Sprintf("it holds %d whole documents, and %s counts %d", documents, path, m.Documents)
	switch {
	case !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s was cut short or damaged (%w): %s; remove that file to use what is there", dump.path, err, counts)
	case documents < m.Documents:
		return nil, fmt.Errorf("%s was cut short: %s; remove that file to use what is there", dump.path, counts)
	case documents > m.Documents:
		return nil, fmt.Errorf("%s is not the dump that was exported: %s; remove that file to use the dump without it", dump.path, counts)
	}
	return text, nil
}

// countDocuments ends with io.EOF if it has read all of a dump.
func countDocuments(dump file) (documents int64, err error) {
	s, err := openSource(dump, Dump, nil, nil)
	if err != nil {
		return 0, err
	}
	defer s.close()
	for {
		record, err := s.decoder.next()
		if err != nil {
			return documents, err
		} else if record.Err == nil {
			documents++
		}
	}
}

// dropManifest comes before any change to the file, so that no manifest ever describes a newer dump.
func (t *target) dropManifest() error {
	names := []string{t.name, t.path}
	if others := namesakes(t.name); !slices.ContainsFunc(others, isRegular) {
		names = append(names, others...)
	}
	for _, name := range names {
		if _, err := os.Lstat(name + ManifestSuffix); err != nil {
			continue
		}
		if err := os.Remove(name + ManifestSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// unfinishedManifest stands beside a dump that a later run may have to complete.
// Such a dump ends with a whole line, and would otherwise pass for all there is.
const unfinishedManifest = `{"version": 1, "unfinished": true}` + "\n"

func (t *target) markUnfinished() error {
	return os.WriteFile(t.name+ManifestSuffix, []byte(unfinishedManifest), 0o666)
}

// MarkFinished is for the end of a run that has succeeded.
func (w *Writer) MarkFinished() error {
	if text, _ := os.ReadFile(w.out.name + ManifestSuffix); string(text) != unfinishedManifest {
		return nil
	}
	return w.out.dropManifest()
}
