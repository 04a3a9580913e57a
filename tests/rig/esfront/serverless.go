// Package esfront stands in for the two parts of Elasticsearch that cannot be
// installed: ILM and Elastic's Serverless. Each is a rule for a proxy in front
// of a real Elasticsearch, written from the specification.
package esfront

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/esferry/esferry/tests/rig"
)

// shardSetting matches a setting that Serverless keeps to itself, nested or flat.
var shardSetting = regexp.MustCompile(`"((?:index\.)?number_of_(?:shards|replicas))":\s*"?\d+"?,?`)

// NotInServerless matches the calls that Serverless does not have.
func NotInServerless(r *rig.Request) bool {
	absent := []string{"_ilm", "_stats", "_search_shards", "_cluster", "_nodes", "_segments", "_forcemerge", "_flush", "_template", "shards"}
	return slices.ContainsFunc(absent, func(api string) bool { return rig.Endpoint(api)(r) })
}

// Serverless is the rule that presents the server as Elastic's Serverless.
func Serverless(r *rig.Request) *rig.Reply {
	switch setting := shardSetting.FindSubmatch(r.Body); {
	case NotInServerless(r):
		return rig.Error(http.StatusGone, "api_not_available_exception",
			"Request for uri ["+r.Path+"] with method ["+r.Method+"] exists but is not available when running in serverless mode")
	case rig.IsInfo(r):
		return r.Forward().Set("version", `{"number":"8.11.0","build_flavor":"serverless"}`)
	case setting != nil && !rig.IsBulk(r):
		return rig.Error(http.StatusBadRequest, "illegal_argument_exception",
			"Settings ["+string(setting[1])+"] are not available when running in serverless mode")
	}
	return nil
}
