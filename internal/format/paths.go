package format

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// file is an input as it was when the run began.
type file struct {
	path string
	// size bounds the read of a regular file, so that a run which appends to
	// its own input still ends.
	size int64
	// modified tells, with size, that the file is still the one that was surveyed.
	modified int64
	// stream marks a pipe or a device: it has no size and is read only once.
	stream bool
}

func (f file) name() string {
	if f.path == Stdio {
		return "standard input"
	}
	return f.path
}

// findFiles resolves names and patterns. A file that several of them name is
// listed once.
func findFiles(patterns []string) ([]file, error) {
	if len(patterns) == 0 {
		return nil, errors.New("no file is named")
	}
	var files []file
	seen := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := matchFiles(pattern)
		if err != nil {
			return nil, err
		}
		for _, f := range matches {
			if key := filepath.Clean(f.path); !seen[key] {
				seen[key] = true
				files = append(files, f)
			}
		}
	}
	return files, nil
}

func matchFiles(pattern string) ([]file, error) {
	if pattern == Stdio {
		return []file{{path: Stdio, stream: true}}, nil
	}
	info, err := os.Stat(pattern)
	switch {
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a directory: name its files, as in %s", pattern, filepath.Join(pattern, "*.jsonl"))
	case err == nil:
		f, err := describe(pattern, info)
		return []file{f}, err
	case !strings.ContainsAny(pattern, "*?["):
		return nil, cannot("read", pattern, err)
	}

	paths, err := glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	var files []file
	for _, path := range paths {
		// As in a shell. Hidden files are editors' leftovers and the
		// unfinished output of other runs.
		if (isHidden(path) && !isHidden(pattern)) || isManifest(path) {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, cannot("read", path, err)
		}
		if info.IsDir() {
			continue
		}
		f, err := describe(path, info)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	return files, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// describe also finds out, before anything is read, that a file may be opened.
func describe(path string, info fs.FileInfo) (file, error) {
	if !info.Mode().IsRegular() {
		return file{path: path, stream: true}, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return file{}, cannot("read", path, err)
	}
	return file{path: path, size: info.Size(), modified: info.ModTime().UnixNano()}, f.Close()
}

// glob is filepath.Glob with ** for any number of directories.
func glob(pattern string) ([]string, error) {
	before, after, deep := strings.Cut(filepath.ToSlash(pattern), "**/")
	if !deep {
		return filepath.Glob(pattern)
	}
	roots, err := filepath.Glob(filepath.Clean(before))
	if err != nil {
		return nil, err
	}
	depth := strings.Count(after, "/") + 1
	var paths []string
	for _, root := range roots {
		err := filepath.WalkDir(root+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			parts := strings.Split(filepath.ToSlash(path), "/")
			matched, err := filepath.Match(filepath.FromSlash(after), filepath.Join(parts[max(len(parts)-depth, 0):]...))
			if matched {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(paths)
	return paths, nil
}

// cannot words a failed file operation with the user's name for the file, in
// place of the system call and of any temporary name.
func cannot(verb, name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, name, err)
}
