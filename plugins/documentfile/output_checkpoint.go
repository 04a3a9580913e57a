package documentfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/checkpoint"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/job"
)

var errCannotResume = errors.New("the mode replace keeps nothing of a run that is stopped, so it does not go with a checkpoint: choose create or append")

// marker keeps the end of a file in the checkpoint of the input. A nil *marker does nothing.
type marker struct {
	feed   *adapter.Feed
	job    *job.Job
	name   string // the file's absolute path
	writer *format.Writer
}

// newWriter readies the file, where the input's checkpoint has left it if there is one.
func newWriter(res *service.Resources, config format.WriterConfig, policy service.BatchPolicy) (*format.Writer, *marker, error) {
	feed := adapter.FeedOf(res)
	if feed == nil {
		writer, err := format.NewWriter(config)
		return writer, nil, err
	}
	if config.Mode == format.Replace {
		return nil, nil, errCannotResume
	}
	earlier, err := feed.Earlier(context.Background())
	if err != nil {
		return nil, nil, err
	}
	// Dead letters and results are the user's to edit and delete between runs.
	ownsFile := config.Format != format.Rejects && !adapter.IsAside(res) && !format.IsStream(config.Path)
	if ownsFile && feed.IsSole() {
		m := &marker{feed: feed, job: adapter.Job(res)}
		period, _ := time.ParseDuration(policy.Period) // Benthos reports a wrong one
		err := m.join(config, earlier, period)
		return m.writer, m, err
	}
	if ownsFile {
		res.Logger().Warnf("The input with the checkpoint may not be the only one, so after a kill %s can hold messages twice", config.Path)
	}
	if earlier.Ran {
		config.Mode = format.Append
	}
	writer, err := format.NewWriter(config)
	return writer, nil, err
}

func (m *marker) join(config format.WriterConfig, earlier checkpoint.Earlier, period time.Duration) (err error) {
	if m.name, err = filepath.Abs(config.Path); err != nil {
		return err
	}
	var formerly string
	if formerly, config.From, err = m.findEnd(earlier); err != nil {
		return err
	}
	config.Begin = func(end format.End) error { return m.feed.Begin(context.Background(), m.name, encode(end)) }
	m.writer, err = format.NewWriter(config)
	if misfit, ok := errors.AsType[*format.MisfitError](err); ok {
		return m.feed.Refuse(fmt.Sprintf("belongs to another target: %s %s", config.Path, misfit.Problem), "put the earlier file back")
	}
	if errors.Is(err, format.ErrHoldsData) {
		return fmt.Errorf("%s already holds data of which the checkpoint knows nothing: remove it, or name another file", config.Path)
	}
	if err != nil {
		return err
	}
	end, err := m.writer.End()
	if err == nil {
		m.job.Carried.Add(end.Count)
		m.feed.Join(m.name, formerly, encode(end), period)
	}
	return err
}

// findEnd returns the file's mark, if it has one. A file that has moved is known by its content.
func (m *marker) findEnd(earlier checkpoint.Earlier) (name string, end *format.End, err error) {
	known := slices.Sorted(maps.Keys(earlier.Marks))
	if earlier.Marks[m.name] != nil {
		known = []string{m.name}
	}
	for _, name := range known {
		end = new(format.End)
		if err := json.Unmarshal(earlier.Marks[name], end); err != nil {
			return "", nil, m.feed.Refuse(fmt.Sprintf("is corrupt (%v)", err), "restore it from a backup")
		}
		if name == m.name || end.IsOf(m.name) {
			return name, end, nil
		}
	}
	if earlier.Moved {
		reason := fmt.Sprintf("belongs to another target: what it has passed was not written to %s", m.name)
		return "", nil, m.feed.Refuse(reason, "run with the earlier target")
	}
	return m.name, nil, nil
}

func encode(end format.End) json.RawMessage {
	mark, _ := json.Marshal(end) // it has only numbers and text
	return mark
}

func (m *marker) beforeWrite() error {
	if m == nil {
		return nil
	}
	return m.feed.CheckAwaited()
}

func (m *marker) afterWrite() error {
	if m == nil {
		return nil
	}
	end, err := m.writer.End()
	if err == nil {
		m.feed.Wrote(m.name, encode(end))
	}
	return err
}

// leave is for when the writer is closed, and has not failed.
func (m *marker) leave() error {
	if m == nil {
		return nil
	}
	end, err := m.writer.End()
	if err != nil {
		return err
	}
	return m.feed.Leave(m.name, encode(end))
}
