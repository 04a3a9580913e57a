package scan

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/esferry/esferry/internal/cluster"
)

// Position says, for each concrete index by name, how far its shards have been
// read. Checkpoints store it as JSON, so later releases must go on reading this shape.
type Position map[string]IndexPosition

// IndexPosition is the position in one index. Its lists go by shard number.
type IndexPosition struct {
	UUID   string `json:"uuid"`
	Filter uint32 `json:"filter,omitempty"` // a checksum of the aliases' filter
	View   uint32 `json:"view,omitempty"`   // a checksum of what security hid
	// SeqNos holds the _seq_no up to which every write has been read.
	SeqNos []int64 `json:"seq_nos"`
	// Newest holds the last _seq_no that was known of. The first release did not store it.
	Newest []int64 `json:"newest,omitempty"`
	// Histories holds the UUID that a shard changes when it is restored from a
	// snapshot or from a stale copy. The first release did not store it.
	Histories []string `json:"histories,omitempty"`
}

// beginning is the position of a shard of which nothing has been read.
const beginning int64 = -1

// Mark is one step of a Position: either a shard's, or what a survey has found.
type Mark struct {
	index string
	shard int
	seqNo int64

	surveyed []shardState
	forget   []string // indices that are gone for good
}

// Advance moves p to the mark.
func (p Position) Advance(m *Mark) {
	for _, name := range m.forget {
		delete(p, name)
	}
	for _, s := range m.surveyed {
		index := p[s.index]
		if index.UUID != s.uuid {
			index = IndexPosition{UUID: s.uuid}
		}
		index.Filter, index.View = s.filter, s.view
		index.SeqNos = withEntry(index.SeqNos, s.shard, entry(index.SeqNos, s.shard, beginning), beginning)
		index.Newest = withEntry(index.Newest, s.shard, s.newest, beginning)
		index.Histories = withEntry(index.Histories, s.shard, cmp.Or(s.history, entry(index.Histories, s.shard, "")), "")
		p[s.index] = index
	}
	if m.index != "" {
		p[m.index].SeqNos[m.shard] = m.seqNo // a survey has made the place
	}
}

// Binds reports whether p is worth keeping. One that has passed nothing of
// what there is to read would only stand in the way of a corrected command.
func (p Position) Binds() bool {
	unread := false
	for _, index := range p {
		if index.begun() {
			return true
		}
		unread = unread || index.unread() > 0
	}
	return !unread
}

func (p Position) seqNo(index string, shard int) int64 {
	return entry(p[index].SeqNos, shard, beginning)
}

// knows reports whether p holds all that a survey has found of a shard.
func (p Position) knows(s shardState) bool {
	index := p[s.index]
	return index.UUID == s.uuid && index.Filter == s.filter && index.View == s.view &&
		s.shard < min(len(index.SeqNos), len(index.Newest)) && index.Newest[s.shard] == s.newest && entry(index.Histories, s.shard, "") == s.history
}

func (p Position) clone() Position {
	copied := Position{}
	for name, index := range p {
		index.SeqNos, index.Newest, index.Histories = slices.Clone(index.SeqNos), slices.Clone(index.Newest), slices.Clone(index.Histories)
		copied[name] = index
	}
	return copied
}

func (i IndexPosition) begun() bool {
	return slices.ContainsFunc(i.SeqNos, func(seqNo int64) bool { return seqNo > beginning })
}

// unread is how many writes were known of and have not been read.
func (i IndexPosition) unread() (writes int64) {
	for shard, newest := range i.Newest {
		writes += max(0, newest-entry(i.SeqNos, shard, beginning))
	}
	return writes
}

func entry[T any](list []T, shard int, none T) T {
	if shard < len(list) {
		return list[shard]
	}
	return none
}

func withEntry[T any](list []T, shard int, value, none T) []T {
	for len(list) <= shard {
		list = append(list, none)
	}
	list[shard] = value
	return list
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
	stored := p[s.index]
	var problem string
	switch at, history := p.seqNo(s.index, s.shard), entry(stored.Histories, s.shard, ""); {
	case !stored.begun() && stored.unread() == 0:
		return nil
	case stored.UUID != s.uuid:
		problem = fmt.Sprintf("was deleted and made anew since it was read (its uuid was %s, and is %s)", stored.UUID, s.uuid)
	case history != s.history && history != "" && s.history != "":
		problem = fmt.Sprintf("was restored from a snapshot or a stale copy since it was read (the history of shard %d was %s, and is %s)", s.shard, history, s.history)
	case stored.Filter != s.filter:
		problem = "was read through an alias whose filter has changed since"
	case stored.View != s.view && stored.Newest != nil: // the first release knew of no views
		problem = "was read as a user from whom security hid other documents or fields than it hides now"
	case at > s.newest:
		problem = fmt.Sprintf("has lost writes since it was read, as by a restore (shard %d was at _seq_no %d, and is at %d)", s.shard, at, s.newest)
	default:
		return nil
	}
	return &MismatchError{Index: s.index, Problem: problem}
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
