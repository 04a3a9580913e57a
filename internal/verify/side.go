package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/scan"
)

// document is a stored document as a side gives it.
type document struct {
	entry
	body []byte
}

// Side is the source or the target of a comparison: an Index or a File.
type Side interface {
	// read gives every document in scope, or fails. It adds to total where that is known.
	read(ctx context.Context, total func(int64), visit func([]document) error) error
	// fetch gives at least the documents with these ids, as they are now.
	fetch(ctx context.Context, ids []string, visit func([]document) error) error
	// fetchSize is how many ids one fetch should take.
	fetchSize() int
}

// Index is a side on a server.
type Index struct {
	Client  *cluster.Client
	Options scan.Options
}

func (x Index) read(ctx context.Context, total func(int64), visit func([]document) error) error {
	reader, err := scan.Open(ctx, x.Client, x.Options)
	if err != nil {
		return err
	}
	total(reader.Total())
	var documents []document
	return reader.Run(ctx, func(page scan.Page) error {
		documents = documents[:0]
		for i := range page.Hits {
			hit := &page.Hits[i]
			documents = append(documents, document{
				entry{id: hit.ID, index: hit.Index, routing: hit.Routing, number: hit.SeqNo, primaryTerm: hit.PrimaryTerm}, hit.Source,
			})
		}
		return visit(documents)
	})
}

// fetch leaves the query out: a document that has only stopped matching it must not be deleted.
func (x Index) fetch(ctx context.Context, ids []string, visit func([]document) error) (err error) {
	if x.Options.Query, err = json.Marshal(map[string]map[string][]string{"ids": {"values": ids}}); err != nil {
		return err
	}
	return x.read(ctx, func(int64) {}, visit)
}

func (Index) fetchSize() int { return 10_000 }

// File is a side in dump files.
type File struct {
	Path string
}

func (f File) read(ctx context.Context, _ func(int64), visit func([]document) error) error {
	reader, err := format.NewReader([]string{f.Path}, format.Auto)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	next := readAhead(ctx, reader)
	var documents []document
	for number := int64(0); ctx.Err() == nil; {
		batch, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		documents = documents[:0]
		for _, record := range batch.Records {
			switch number++; {
			case record.Err != nil:
				return record.Err
			case record.ID == "" || (record.Action != "" && record.Action != "index" && record.Action != "create"):
				return fmt.Errorf("%s is not a dump: only whole documents with ids can be compared", batch.Path)
			default:
				body := format.Unlifted(record.Body, record.Lifted, record.ID)
				documents = append(documents, document{entry{id: record.ID, index: record.Index, routing: record.Routing, number: number}, body})
			}
		}
		if err := visit(documents); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// readAhead reads on a goroutine of its own, which a silent pipe may hold after ctx has ended.
func readAhead(ctx context.Context, reader *format.Reader) (next func() (format.Batch, error)) {
	batches, ended := make(chan format.Batch), make(chan error, 1)
	go func() {
		defer reader.Close()
		for {
			batch, err := reader.Next()
			if err != nil {
				ended <- err
				return
			}
			batch.Records = slices.Clone(batch.Records) // the reader is about to reuse them
			select {
			case batches <- batch:
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() (format.Batch, error) {
		select {
		case batch := <-batches:
			return batch, nil
		case err := <-ended:
			return format.Batch{}, err
		case <-ctx.Done():
			return format.Batch{}, context.Cause(ctx)
		}
	}
}

func (f File) fetch(ctx context.Context, _ []string, visit func([]document) error) error {
	return f.read(ctx, nil, visit)
}

// fetchSize is large, as each fetch reads the whole file.
func (File) fetchSize() int { return 100_000 }
