package elasticsearch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/bulk"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/provision"
)

// bootstrap carries out `create_index` or `data_stream`. A nil *bootstrap does nothing.
type bootstrap struct {
	provisioner *provision.Provisioner
	warn        func(string)
	indexBody   []byte
	stream      *provision.DataStream

	mu      sync.Mutex
	ensured map[string]bool
	made    map[string]bool // the indices that were missing
}

func newBootstrap(conf *service.ParsedConfig, res *service.Resources, client *cluster.Client) (*bootstrap, error) {
	indexBody, indexErr := readCreateIndex(conf)
	stream, streamErr := readDataStream(conf)
	switch err := cmp.Or(indexErr, streamErr); {
	case err != nil || (indexBody == nil && stream == nil):
		return nil, err
	case indexBody != nil && stream != nil:
		return nil, errors.New("set create_index or data_stream, not both: a stream's settings and mappings go in data_stream.template")
	}
	if shape := adapter.Announced(res).Shape(); shape != nil && stream != nil {
		var err error
		if stream.Template, err = stream.Template.Over(shape.Settings, shape.Mappings); err != nil {
			return nil, err
		}
	}
	return &bootstrap{
		provisioner: provision.New(client, adapter.Warner(res)),
		warn:        adapter.Warner(res),
		indexBody:   indexBody,
		stream:      stream,
		ensured:     map[string]bool{},
		made:        map[string]bool{},
	}, nil
}

// ensure creates the named index or stream, the first time that it is asked for.
func (b *bootstrap) ensure(ctx context.Context, name string) (err error) {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.ensured[name]:
		return nil
	case b.stream != nil:
		err = b.provisioner.DataStream(ctx, name, *b.stream)
	default:
		var created bool
		if created, err = b.provisioner.Index(ctx, name, b.indexBody); err == nil && created {
			b.made[name] = true
		}
	}
	if provision.IsUnseen(err) && !b.defines() {
		b.warn(fmt.Sprintf("This user may neither see nor create %q, so the first write shows whether it exists", name))
		err = nil
	}
	if err == nil && !provision.IsDateMath(name) {
		b.ensured[name] = true
	}
	return err
}

// defines reports whether the block holds anything that would be lost if the first write created the target.
func (b *bootstrap) defines() bool {
	if b.stream != nil {
		return b.stream.Defines()
	}
	return string(b.indexBody) != "{}"
}

// created reports whether ensure has made this index.
func (b *bootstrap) created(name string) bool {
	if b == nil {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.made[name]
}

// prepare ensures the target of each operation. It rejects those whose target
// has an invalid name; any other failure would be that of every message.
func (b *bootstrap) prepare(ctx context.Context, ops []bulk.Op) error {
	if b == nil {
		return nil
	}
	outcomes := map[string]error{}
	for i := range ops {
		op := &ops[i]
		if b.stream != nil && op.Action == bulk.Index {
			op.Action = bulk.Create
		}
		if op.Outcome == bulk.Rejected || op.Action == bulk.Delete {
			continue
		}
		err, tried := outcomes[op.Index]
		if !tried {
			err = b.ensure(ctx, op.Index)
			outcomes[op.Index] = err
		}
		if provision.IsInvalidName(err) {
			op.Reject(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
