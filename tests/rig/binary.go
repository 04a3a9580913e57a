package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/esferry/esferry/tests/tools"
)

// Binary returns the path of the binary under test: the one named in
// ESFERRY_TEST_BINARY, or else one built from the checkout.
func Binary(t T) string {
	t.Helper()
	if path := os.Getenv("ESFERRY_TEST_BINARY"); path != "" {
		return path
	}
	path, err := buildOnce()
	check(t, err)
	return path
}

// buildOnce always builds to the same path, where the go command leaves a
// binary that is up to date alone.
var buildOnce = sync.OnceValues(func() (string, error) {
	// `go test` reuses a result until a file that the test looked at changes.
	for _, sources := range []string{"cmd", "internal", "plugins"} {
		_ = filepath.WalkDir(Path(sources), func(string, fs.DirEntry, error) error { return nil })
	}

	path := Path("bin/test/esferry")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// Test packages run side by side, and all of them get here.
	unlock, err := tools.Lock(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	defer unlock()

	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/esferry")
	build.Dir = Path(".")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building esferry: %w\n%s", err, output)
	}
	return path, nil
})
