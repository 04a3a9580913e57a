package esfront

import (
	"fmt"

	"github.com/esferry/esferry/tests/rig"
)

// Version is a release of Elasticsearch. Any number from 7.10 on will do.
type Version string

// The releases that differ most.
const (
	OSS7       Version = "7.10.2" // the build without points in time, ILM and data streams
	V7         Version = "7.17.28"
	V8         Version = "8.19.7"
	V9         Version = "9.2.1"
	Serverless Version = "serverless"
)

// All lists them, for table tests.
var All = []Version{OSS7, V7, V8, V9, Serverless}

var notInServerless = []string{
	"_ilm", "_stats", "_search_shards", "_cluster", "_nodes", "_segments", "_forcemerge", "_flush", "_template", "shards",
}

func (v Version) atLeast(major, minor int) bool {
	if v == Serverless {
		return true
	}
	var ownMajor, ownMinor int
	_, _ = fmt.Sscanf(string(v), "%d.%d", &ownMajor, &ownMinor)
	return ownMajor > major || ownMajor == major && ownMinor >= minor
}

// info returns the version object of GET /.
func (v Version) info() string {
	number, flavor := string(v), "default"
	if v == OSS7 {
		flavor = "oss"
	}
	if v == Serverless {
		number, flavor = "8.11.0", "serverless"
	}
	return fmt.Sprintf(`{"number":%q,"build_flavor":%q,"build_type":"docker","build_snapshot":false}`, number, flavor)
}

// knowsParameter covers the query parameters that the two products do not
// share. OpenSearch refuses any other that is unknown.
func (v Version) knowsParameter(r *rig.Request, name string) bool {
	switch name {
	case "allow_partial_pit_creation", "cluster_manager_timeout", "search_pipeline":
		return false
	case "require_data_stream":
		return v.atLeast(8, 13)
	case "_source_exclude_vectors":
		return v.knowsExcludeVectors()
	case "allow_partial_search_results":
		return !rig.IsOpenPIT(r) || v.atLeast(8, 16)
	default:
		return true
	}
}

func (v Version) knowsExcludeVectors() bool {
	return v.atLeast(9, 1) || v.atLeast(8, 19) && !v.atLeast(9, 0)
}
