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
	"github.com/esferry/esferry/internal/migrate"
	"github.com/esferry/esferry/internal/rebuilt"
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
	// describe says how each index keeps its documents, as far as that is known.
	describe(ctx context.Context) (map[string]rebuilt.Index, error)
	// with is a side that has at least the documents with these ids, or all if there are
	// none. It has no query: a document that has only stopped matching must not be deleted.
	with(ids []string) Side
	// fetchSize is how many ids one call of with should take.
	fetchSize() int
}

// Index is a side on a server.
type Index struct {
	Client  *cluster.Client
	Options scan.Options
	// ForRepair refuses any view that is in doubt, whatever Options accept.
	ForRepair bool
}

func (x Index) read(ctx context.Context, total func(int64), visit func([]document) error) error {
	reader, err := x.open(ctx)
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

func (x Index) open(ctx context.Context) (*scan.Reader, error) {
	accepted := x.Options.AllowPartialSource
	x.Options.AllowPartialSource = accepted || x.ForRepair // whose refusal must not advise that
	reader, err := scan.Open(ctx, x.Client, x.Options)
	if err != nil {
		return nil, err
	}
	switch view := reader.View(); {
	case x.ForRepair && view.Doubt() != nil:
		return nil, Unrepairable(view.Doubt())
	case !accepted && view.Stale != nil:
		return nil, fmt.Errorf("%w; to compare what is searchable now, add --allow-partial-source", view.Stale)
	}
	return reader, nil
}

// Unrepairable is the refusal of a repair for a side that may show less than it holds.
func Unrepairable(cause error) error {
	return fmt.Errorf("%w\nesferry: a repair needs a whole view of both sides, whatever the flags, as it would destroy what it cannot see", cause)
}

func (x Index) describe(ctx context.Context) (map[string]rebuilt.Index, error) {
	if cluster.NamesRemote(x.Options.Index) { // a server describes no index of another cluster
		return nil, nil
	}
	indices, err := rebuilt.Describe(ctx, x.Client, x.Options.Index)
	if cluster.Withheld(err) || cluster.IndexMissing(err) { // the read itself says what there is to say
		return nil, nil
	}
	return indices, err
}

func (x Index) with(ids []string) Side {
	if x.Options.Query = nil; ids != nil {
		x.Options.Query, _ = json.Marshal(map[string]map[string][]string{"ids": {"values": ids}}) // strings cannot fail
	}
	return x
}

const idsPerSearch = 10_000

func (Index) fetchSize() int { return idsPerSearch }

var errNoDump = errors.New("is not a dump: only whole documents with ids can be compared")

// File is a side in dump files.
type File struct {
	Path string
	// Catalog is what the manifests say of the indices that the documents came from.
	Catalog migrate.Catalog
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
			case record.Action != "" && record.Action != "index" && record.Action != "create":
				return fmt.Errorf("%s %w", batch.Path, errNoDump)
			default:
				body := format.Unlifted(record.Body, record.Lifted, record.ID)
				documents = append(documents, document{entry{id: record.ID, index: record.Index, routing: record.Routing, number: number}, body})
			}
		}
		if err := visit(documents); errors.Is(err, errNoDump) {
			return fmt.Errorf("%s %w", batch.Path, err)
		} else if err != nil {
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

func (f File) describe(context.Context) (map[string]rebuilt.Index, error) {
	indices := map[string]rebuilt.Index{}
	for _, d := range f.Catalog.Definitions {
		indices[d.Name] = rebuilt.IndexOf(d.Storage(), d.Settings, d.Mappings)
	}
	return indices, nil
}

func (f File) with([]string) Side { return f }

// fetchSize is large, as each fetch reads the whole file.
func (File) fetchSize() int { return 100_000 }
