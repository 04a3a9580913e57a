// Package resume_test drives checkpoints on files, in both directions, through the binary.
package resume_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

var suffixes = []string{".jsonl", ".jsonl.gz", ".jsonl.zst"}

// job is a folder with a checkpoint in it.
type job struct {
	t          *testing.T
	dir        string
	checkpoint string
	random     *rand.Rand // seeded by the test's name
}

func newJob(t *testing.T) *job {
	t.Parallel()
	dir := t.TempDir()
	seed := uint64(crc32.ChecksumIEEE([]byte(t.Name())))
	return &job{t: t, dir: dir, checkpoint: filepath.Join(dir, "checkpoint"), random: rand.New(rand.NewPCG(seed, 0))}
}

func (j *job) path(name string) string { return filepath.Join(j.dir, name) }

func (j *job) copy(args ...string) rig.Command {
	return rig.Command{Args: append([]string{"copy", "--checkpoint", j.checkpoint}, args...)}
}

// fromFiles is a pipeline that reads a pattern with the checkpoint. rest is its other sections.
func (j *job) fromFiles(pattern, rest string) rig.Command {
	return rig.Pipeline(j.t, fmt.Sprintf("input: {document_file: {paths: [%q], checkpoint: {file: %q}}}\n%s", pattern, j.checkpoint, rest))
}

func toFile(path string, fields ...string) string {
	return fmt.Sprintf("output: {document_file: {path: %q, %s}}", path, strings.Join(fields, ", "))
}

// add appends text to a file, compressed as its name says, and returns its path.
func (j *job) add(name, text string) string {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch filepath.Ext(name) {
	case ".gz":
		w = gzip.NewWriter(&packed)
	case ".zst":
		w, _ = zstd.NewWriter(&packed)
	default:
		return j.addBytes(name, text)
	}
	_, err := io.WriteString(w, text)
	require.NoError(j.t, err)
	require.NoError(j.t, w.Close())
	return j.addBytes(name, packed.String())
}

func (j *job) addBytes(name, content string) string {
	f, err := os.OpenFile(j.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(j.t, err)
	defer f.Close()
	_, err = f.WriteString(content)
	require.NoError(j.t, err)
	return f.Name()
}

// text is a file's content, which must be whole if it is compressed.
func (j *job) text(name string) string {
	var r io.Reader = strings.NewReader(rig.ReadFile(j.t, j.path(name)))
	var err error
	switch filepath.Ext(name) {
	case ".gz":
		r, err = gzip.NewReader(r)
	case ".zst":
		r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	}
	require.NoError(j.t, err)
	text, err := io.ReadAll(r)
	require.NoError(j.t, err)
	return string(text)
}

func (j *job) size(name string) int64 {
	info, err := os.Stat(j.path(name))
	if err != nil {
		return 0
	}
	return info.Size()
}

// killOnce kills a run at a random moment after a count has grown, and reports whether it was still running.
func (j *job) killOnce(command rig.Command, count func() int64) bool {
	before, process := count(), command.Start(j.t)
	rig.Eventually(j.t, "progress", func() bool { return count() > before || !process.Running() })
	time.Sleep(time.Duration(j.random.IntN(150)) * time.Millisecond)
	result := process.Kill()
	if result.Code != -1 {
		result.Succeeded()
	}
	return result.Code == -1
}
