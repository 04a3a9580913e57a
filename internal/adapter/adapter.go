// Package adapter holds what all of esferry's Benthos components share, so
// that each keeps the same promises in the same way.
package adapter

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/job"
)

// The metadata that our inputs set and our outputs read.
const (
	MetaID      = "_id"
	MetaIndex   = "_index"
	MetaRouting = "_routing"
	MetaAction  = "_action"
	// MetaPipeline is "_none" on a document that has been through its ingest pipeline.
	MetaPipeline = "_pipeline"
	// MetaOptions holds the other keys of a bulk action line, as the text of a JSON object.
	MetaOptions = "_options"
	// MetaLifted lists, with commas, the fields of a document that are its metadata, and which an index refuses.
	MetaLifted = "_lifted"
	// MetaColumns lists, with commas, the metadata that a file of plain documents gets as fields, such as what was taken out of a table's rows.
	MetaColumns = "_columns"
	// MetaIDField is on a message that lacks its id, and says where that should have come from.
	MetaIDField = "_id_field"
	// MetaFallbackError is where Benthos's fallback output puts an error's text.
	MetaFallbackError = "fallback_error"
)

type jobKey struct{}

// Job returns the job that all components with these resources share.
func Job(res *service.Resources) *job.Job {
	shared, _ := res.GetOrSetGeneric(jobKey{}, job.New())
	return shared.(*job.Job)
}

type announcementsKey struct{ stream string }

// Announced returns what the components of one pipeline tell each other. In
// streams mode the pipelines share a job, but not this.
func Announced(res *service.Resources) *job.Announcements {
	own, _ := res.GetOrSetGeneric(announcementsKey{streamName(res)}, new(job.Announcements))
	return own.(*job.Announcements)
}

// Fail ends the run with cause. In a build that has no supervisor to report
// it, the cause is logged.
func Fail(res *service.Resources, cause error) {
	j := Job(res)
	if _, supervised := j.Supervision(); !supervised {
		res.Logger().Errorf("%v", cause)
	}
	j.Fail(cause)
}

// Warner is for an engine's warnings. It logs text as it is: the logger's own
// Warn would read a % in it as a verb.
func Warner(res *service.Resources) func(text string) {
	return func(text string) { res.Logger().Warnf("%s", text) }
}

// Free returns an error if walk, such as Environment.WalkInputs, meets the
// name: Benthos would replace that component without a word. Its GetInputConfig
// and the like are no help, as they look only at the global environment.
func Free(kind, name string, walk func(func(string, *service.ConfigView))) (err error) {
	walk(func(taken string, _ *service.ConfigView) {
		if taken == name {
			err = fmt.Errorf("the environment already has the %s %q: pass env.Without(%q) to leave that one out", kind, name, name)
		}
	})
	return err
}
