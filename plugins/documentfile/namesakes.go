package documentfile

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/esferry/esferry/internal/clash"
	"github.com/esferry/esferry/internal/format"
)

// namesakes finds an input's documents by their ids. Files are read once more
// for that, from their start, if it is ever asked. A pipe is listed as it passes.
type namesakes struct {
	list   clash.List
	piped  bool
	reread sync.Once
	err    error // of reread
}

// Namesakes implements adapter.Searchable.
func (s *fileSource) Namesakes(ctx context.Context, documents []clash.Document, _ []string) ([]clash.Document, error) {
	n := &s.namesakes
	if !n.piped {
		n.reread.Do(func() { n.err = n.read(ctx, s.paths, s.format) })
	}
	if n.err != nil {
		return nil, n.err
	}
	return n.list.Find(documents)
}

// Subject implements adapter.Searchable.
func (s *fileSource) Subject() (server, selection string) { return "", strings.Join(s.paths, "\n") }

func (n *namesakes) read(ctx context.Context, paths []string, as format.Format) error {
	reader, err := format.NewReader(paths, as)
	if err != nil {
		return err
	}
	defer reader.Close()
	for ctx.Err() == nil {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		n.add(batch.Records)
	}
	return context.Cause(ctx)
}

func (n *namesakes) add(records []format.Record) {
	for i := range records {
		if r := &records[i]; r.ID != "" && r.Err == nil {
			n.list.Add(clash.Document{Index: r.Index, Type: r.Type, Routing: r.Routing, ID: r.ID}, r.Action == "delete")
		}
	}
}
