package elasticsearch

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/internal/scan"
)

const inputName = "elasticsearch"

func registerInput(env *service.Environment) error {
	if err := adapter.Free("input", inputName, env.WalkInputs); err != nil {
		return err
	}
	return env.RegisterBatchInput(inputName, inputSpec(), func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		source, err := newIndexSource(conf, res)
		if err != nil {
			return nil, err
		}
		if conf.Contains(fieldSQL) {
			return newSQLInput(conf, source)
		}
		if err := source.options.Check(); err != nil {
			return nil, err
		}
		source.announceColumns(conf)
		extent := adapter.Finite
		if source.options.Follow {
			extent = adapter.Endless
		}
		return adapter.NewInput(res, source, extent), nil
	})
}

// indexSource is the adapter.Source of the input.
type indexSource struct {
	res        *service.Resources
	client     *cluster.Client
	shared     sharedClient // of which client is the first use
	options    scan.Options
	messages   messageMaker
	checkpoint adapter.CheckpointConfig

	reader   *scan.Reader
	lag      *adapter.Age
	saved    *checkpoint.Checkpoint[scan.Position]
	position scan.Position // of what the output has confirmed
}

func newIndexSource(conf *service.ParsedConfig, res *service.Resources) (*indexSource, error) {
	fields := adapter.ReadFields(conf)
	s := &indexSource{res: res, options: readScanOptions(fields), position: scan.Position{}}
	s.messages = messageMaker{inBody: fields.Bool("include_metadata"), versions: s.options.Versions}
	s.options.Scores = s.messages.inBody
	s.options.Warn = adapter.Warner(res)
	var checkpointErr, clientErr error
	if s.checkpoint, checkpointErr = adapter.ReadCheckpoint(conf, res); s.checkpoint.Enabled() {
		s.options.From = s.position
	}
	s.shared.connect = func() (*cluster.Client, error) { return connection.NewClient(conf, res) }
	s.client, clientErr = s.shared.hold()
	return s, cmp.Or(fields.Err(), checkpointErr, clientErr)
}

func readScanOptions(fields *adapter.Fields) scan.Options {
	return scan.Options{
		Index:              strings.TrimSpace(fields.String("index")),
		Query:              fields.JSON("query"),
		Sort:               fields.JSON("sort"),
		Fields:             fields.Strings("fields"),
		Limit:              fields.Count("limit"),
		Partition:          scan.Partition{Index: fields.Count("partition", "index"), Count: fields.Count("partition", "count")},
		Pagination:         scan.Pagination(fields.OneOf("pagination", paginations...)),
		BatchSize:          fields.Count("batch_size"),
		Concurrency:        fields.Count("concurrency"),
		Rate:               fields.Count("rate"),
		KeepAlive:          fields.Duration("keep_alive"),
		Versions:           fields.Bool("include_version"),
		AllowPartialSource: fields.Bool("allow_partial_source"),
		SkipRefresh:        !fields.Bool("refresh"),
		Follow:             fields.Bool("follow"),
		FollowInterval:     fields.Duration("follow_interval"),
		AcceptLost:         fields.Strings("accept_lost"),
	}
}

func (s *indexSource) Open(ctx context.Context) (err error) {
	if s.saved, err = adapter.OpenCheckpoint[scan.Position](ctx, s.checkpoint, s.options.Identity()); err != nil {
		return err
	}
	stored, resumed := s.saved.Start()
	if resumed {
		s.position, s.options.From = stored, stored
	}
	if s.reader, err = scan.Open(ctx, s.client, s.options); err != nil {
		if mismatch, ok := errors.AsType[*scan.MismatchError](err); ok && resumed {
			return s.saved.Refuse(mismatch.Reason())
		}
		if errors.Is(err, scan.ErrBehind) {
			adapter.Fail(s.res, err) // as the error of an input that was stopped is dropped
		}
		return err
	}
	if s.options.Follow || resumed {
		s.res.Logger().Warn("Inserts and updates are read, but deletes cannot be seen: `esferry verify --repair` brings those over")
	}
	if s.options.Follow {
		s.lag = adapter.FollowLag(ctx, s.res)
	} else {
		adapter.Job(s.res).Total.Add(s.reader.Total())
	}
	return nil
}

func (s *indexSource) Run(ctx context.Context, emit func(adapter.Batch) error) error {
	progress := &adapter.Job(s.res).Progress
	_, resumed := s.saved.Start()
	return s.reader.Run(ctx, func(page scan.Page) error {
		batch := adapter.Batch{Messages: s.messages.batch(page.Hits)}
		mark, asOf := page.Mark, page.AsOf // Confirm must not keep the hits in memory
		batch.Confirm = func() {
			if s.lag.Move(asOf); mark == nil {
				return
			}
			if s.position.Advance(mark); resumed || s.position.Binds() {
				s.saved.Move(s.position)
			}
		}
		progress.Done.Add(int64(page.Scanned))
		return emit(batch)
	})
}

func (s *indexSource) Close() error {
	if s.options.Follow && s.reader != nil && adapter.Job(s.res).Interrupted() {
		if err := s.reader.CheckStop(s.position); err != nil {
			adapter.Fail(s.res, err)
		}
	}
	s.shared.release()
	return adapter.CloseCheckpoint(s.saved)
}
