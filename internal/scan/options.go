package scan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/esferry/esferry/internal/cluster"
)

// Pagination is how a read gets from one page to the next.
type Pagination string

// The kinds of pagination.
const (
	Auto        Pagination = "auto"
	SearchAfter Pagination = "search_after"
	Scroll      Pagination = "scroll"
)

// The values that stand in for zero Options.
const (
	DefaultBatchSize      = 5000
	DefaultConcurrency    = 4
	DefaultKeepAlive      = 5 * time.Minute
	DefaultFollowInterval = 500 * time.Millisecond
)

// Options says what to read. Only Index is required.
type Options struct {
	Index     string          // names, patterns, aliases and data streams, with commas between
	Query     json.RawMessage // a query of the Query DSL; none means all
	Sort      json.RawMessage // the API's own list; it orders the whole result
	Fields    []string        // the server keeps only these in each source
	Limit     int
	Partition Partition

	Pagination  Pagination
	BatchSize   int // the most hits in one request
	Concurrency int // the most requests at once
	Rate        int // the most hits a second
	KeepAlive   time.Duration

	Scores             bool // give hits a score also where there is no query; Sort overrules it
	Versions           bool // fill Version, SeqNo and PrimaryTerm
	AllowPartialSource bool // read although a mapping prunes _source, or security hides a part
	OwnView            bool // read what security lets this user see, without asking what it hides
	SkipRefresh        bool // leave out writes that are not searchable yet

	// From, if not nil, reads each shard's writes in their order, starting after
	// this position, and gives pages a Mark. An empty position is the beginning.
	From Position
	// Follow goes on reading writes for ever. It implies From.
	Follow         bool
	FollowInterval time.Duration
	// AcceptLost holds names and patterns of indices that may be gone before they have been read.
	AcceptLost []string

	Warn func(message string)
}

// Check reports options that are wrong whatever the server holds.
func (o Options) Check() error {
	_, queryErr := parseQuery(o.Query)
	_, sortErr := parseSort(o.Sort)
	switch {
	case o.withDefaults().Index == "":
		return errors.New("index: name the index, pattern, alias or data stream to read")
	case o.tracked() && (len(o.Sort) > 0 || o.Limit > 0):
		return errors.New("checkpoint and follow read writes in the order of each shard, so they go with neither sort nor limit")
	case o.tracked() && o.SkipRefresh:
		return errors.New("checkpoint and follow would skip writes without refresh")
	case o.KeepAlive != 0 && o.KeepAlive < time.Second:
		return errors.New("keep_alive: must be at least 1s")
	case o.FollowInterval < 0:
		return errors.New("follow_interval: must not be negative")
	}
	return cmp.Or(queryErr, sortErr, o.Partition.check())
}

func (o Options) tracked() bool { return o.From != nil || o.Follow }

func (o Options) withDefaults() Options {
	o.Index = strings.Join(cluster.SplitNames(o.Index), ",")
	o.Pagination = cmp.Or(o.Pagination, Auto)
	o.BatchSize = cmp.Or(o.BatchSize, DefaultBatchSize)
	o.Concurrency = cmp.Or(o.Concurrency, DefaultConcurrency)
	o.KeepAlive = cmp.Or(o.KeepAlive, DefaultKeepAlive)
	o.FollowInterval = cmp.Or(o.FollowInterval, DefaultFollowInterval)
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	return o
}

// Partition is one of Count disjoint shares of all documents. The zero value is the whole.
type Partition struct {
	Index, Count int
}

// ParsePartition reads I/N.
func ParsePartition(text string) (Partition, error) {
	var p Partition
	if _, err := fmt.Sscanf(text+"\n", "%d/%d\n", &p.Index, &p.Count); err != nil || p.Count < 1 {
		return p, fmt.Errorf("partition: %q is not of the form I/N, such as 0/4", text)
	}
	return p, p.check()
}

// Holds reports whether the document with this id is in the share. Nothing
// else decides, so the answer is the same in any index, file and run.
// Checkpoints rely on it never changing.
func (p Partition) Holds(id string) bool {
	return p.whole() || int64(crc32.ChecksumIEEE([]byte(id)))%int64(p.Count) == int64(p.Index)
}

// String is I/N, or empty for the whole.
func (p Partition) String() string {
	if p.whole() {
		return ""
	}
	return fmt.Sprintf("%d/%d", p.Index, p.Count)
}

func (p Partition) whole() bool { return p.Count <= 1 }

func (p Partition) check() error {
	if p != (Partition{}) && (p.Index < 0 || p.Index >= p.Count) {
		return fmt.Errorf("partition: there is no share %d of %d; shares are numbered from 0", p.Index, p.Count)
	}
	return nil
}
