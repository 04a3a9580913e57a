package scan

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/esferry/esferry/internal/cluster"
)

// Position says, for each concrete index by name, how far its shards have been
// read. Checkpoints store it as JSON, so later releases must go on reading this shape.
type Position map[string]IndexPosition

// IndexPosition is the position in one index.
type IndexPosition struct {
	UUID   string `json:"uuid"`
	Filter uint32 `json:"filter,omitempty"` // a checksum of the aliases' filter
	// SeqNos holds, by shard number, the _seq_no up to which every write has been read.
	SeqNos []int64 `json:"seq_nos"`
}

// beginning is the position of a shard of which nothing has been read.
const beginning = -1

// Mark is one step of a Position.
type Mark struct {
	index, uuid string
	filter      uint32
	shard       int
	seqNo       int64
	forget      bool // drop the index, which is long gone
}

// Advance moves p to the mark.
func (p Position) Advance(m *Mark) {
	if m.forget {
		delete(p, m.index)
		return
	}
	seqNos := p[m.index].SeqNos
	for len(seqNos) <= m.shard {
		seqNos = append(seqNos, beginning)
	}
	seqNos[m.shard] = m.seqNo
	p[m.index] = IndexPosition{UUID: m.uuid, Filter: m.filter, SeqNos: seqNos}
}

func (p Position) seqNo(index string, shard int) int64 {
	if seqNos := p[index].SeqNos; shard < len(seqNos) {
		return seqNos[shard]
	}
	return beginning
}

func (p Position) clone() Position {
	copied := Position{}
	for name, index := range maps.All(p) {
		index.SeqNos = slices.Clone(index.SeqNos)
		copied[name] = index
	}
	return copied
}

// MismatchError says why a position is no good for an index as it is now.
type MismatchError struct {
	Index   string
	Problem string // completes "index NAME ..."
}

func (e *MismatchError) Error() string { return "index " + e.Index + " " + e.Problem }

// Reason completes "checkpoint NAME ...".
func (e *MismatchError) Reason() string { return "does not fit the source: " + e.Error() }

// check refuses a shard whose history is not the one in which the position was taken.
func (p Position) check(s shardState) error {
	stored, known := p[s.mark.index]
	var problem string
	switch at := p.seqNo(s.mark.index, s.mark.shard); {
	case !known:
		return nil
	case stored.UUID != s.mark.uuid:
		problem = fmt.Sprintf("was deleted and made anew since it was read (its uuid was %s, and is %s)", stored.UUID, s.mark.uuid)
	case stored.Filter != s.mark.filter:
		problem = "was read through an alias whose filter has changed since"
	case at > s.newest:
		problem = fmt.Sprintf("has lost writes since it was read, as by a restore (shard %d was at _seq_no %d, and is at %d)", s.mark.shard, at, s.newest)
	default:
		return nil
	}
	return &MismatchError{Index: s.mark.index, Problem: problem}
}

// Identity holds the options that decide what a Position means, in a form that
// does not depend on how they were written.
func (o Options) Identity() map[string]string {
	query, _ := parseQuery(o.Query) // Check reports its error
	if canonical(query) == `{"match_all":{}}` {
		query = nil
	}
	// Which system indices have to be excluded changes as the server adds them.
	names := slices.DeleteFunc(cluster.SplitNames(o.Index), func(name string) bool { return strings.HasPrefix(name, "-.") })
	return map[string]string{
		"input":     "elasticsearch",
		"index":     strings.Join(names, ","),
		"query":     canonical(query),
		"fields":    strings.Join(slices.Sorted(slices.Values(o.Fields)), ","),
		"partition": o.Partition.String(),
	}
}

func canonical(text []byte) string {
	return string(pretty.Ugly(pretty.PrettyOptions(text, &pretty.Options{SortKeys: true})))
}

func checksum(filter []byte) uint32 { return crc32.ChecksumIEEE([]byte(canonical(filter))) }
