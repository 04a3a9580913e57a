package format

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// ManifestSuffix is added to a dump's name to name the file that describes the dump.
const ManifestSuffix = ".meta.json"

// RegularFile reports whether path is a file that can have a manifest beside it.
func RegularFile(path string) (fs.FileInfo, bool) {
	info, err := os.Stat(path)
	borrowed := path == Stdio || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/")
	return info, err == nil && info.Mode().IsRegular() && !borrowed
}

// RegularFiles lists the files that a name or pattern stands for, without pipes.
func RegularFiles(pattern string) (paths []string, err error) {
	files, err := findFiles([]string{pattern})
	for _, f := range files {
		if _, ok := RegularFile(f.path); ok {
			paths = append(paths, f.path)
		}
	}
	return paths, err
}

// isManifest keeps a pattern from reading a dump's manifest as documents.
func isManifest(path string) bool {
	dump, named := strings.CutSuffix(path, ManifestSuffix)
	if named {
		_, named = RegularFile(dump)
	}
	return named
}

// dropManifest comes before any change to the file, so that no manifest ever describes a newer dump.
func (t *target) dropManifest() error {
	for _, path := range []string{t.name, t.path} {
		if _, err := os.Lstat(path + ManifestSuffix); err != nil {
			continue
		}
		if err := os.Remove(path + ManifestSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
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

// Detect returns the format in which a Reader would read the files of a name or
// pattern. Of several, it is one that can hold the records of all. As with
// LookAhead, nothing is lost from a pipe.
func Detect(pattern string, format Format) (Format, error) {
	if format != Auto {
		return format, nil
	}
	files, err := findFiles([]string{pattern})
	if err != nil {
		return "", err
	}
	found := map[Format]bool{}
	for _, f := range files {
		s, err := openSource(f, format, nil)
		if err != nil {
			return "", err
		}
		switch s.decoder.(type) {
		case rejectsDecoder:
			found[Rejects] = true
		case bulkDecoder:
			found[Bulk] = true
		case *dumpDecoder:
			found[Dump] = true
		case documentDecoder:
			found[JSON] = true
		}
		lookedAt.keep(s)
	}
	for _, widest := range []Format{Rejects, Bulk, Dump, JSON} {
		if found[widest] {
			return widest, nil
		}
	}
	return CSV, nil
}
