package job

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Counts are a run's documents by outcome.
type Counts struct {
	Read      atomic.Int64 // handed on by our inputs
	Written   atomic.Int64 // confirmed by a target; dead letters do not count
	AlreadySo atomic.Int64 // needed no write, as the target had that state
	Rejected  atomic.Int64 // refused for good, each for a reason of its own
	Carried   atomic.Int64 // written by earlier runs to a file that this one goes on with

	notesMu sync.Mutex
	notes   map[string]int64
}

// Note counts documents of which the summary should say more, such as
// "stored without their fields".
func (c *Counts) Note(what string, documents int64) {
	c.notesMu.Lock()
	defer c.notesMu.Unlock()
	if c.notes == nil {
		c.notes = map[string]int64{}
	}
	c.notes[what] += documents
}

// Settled is the number of documents that have their outcome.
func (c *Counts) Settled() int64 { return c.Written.Load() + c.AlreadySo.Load() + c.Rejected.Load() }

// Summary is the counts in one line.
func (c *Counts) Summary() string {
	line := fmt.Sprintf("wrote %d, rejected %d", c.Written.Load(), c.Rejected.Load())
	if read := c.Read.Load(); read > 0 || c.Settled() == 0 { // another project's input counts nothing
		line = fmt.Sprintf("read %d, %s", read, line)
	}
	if already := c.AlreadySo.Load(); already > 0 {
		line += fmt.Sprintf(", already so %d", already)
	}
	c.notesMu.Lock()
	defer c.notesMu.Unlock()
	for _, what := range slices.Sorted(maps.Keys(c.notes)) {
		line += fmt.Sprintf(", %s %d", what, c.notes[what])
	}
	return line
}

// Progress is how far the input has come, in a unit of its own choice, such
// as documents or bytes. A Total of zero means that the end is not known.
type Progress struct {
	Done, Total atomic.Int64
}

// Fraction is how much of the run is done, from 0 to 1, if its end is known.
// The input runs ahead of the target, so only its settled share counts.
func (j *Job) Fraction() (fraction float64, known bool) {
	total, read := j.Total.Load(), j.Read.Load()
	if total == 0 || read == 0 {
		return 0, total > 0
	}
	return min(float64(j.Done.Load())/float64(total), 1) * min(float64(j.Settled())/float64(read), 1), true
}

func plural(count int64, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}
