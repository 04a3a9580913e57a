package cluster

import "fmt"

// ManagesShards reports whether the service keeps shards to itself: they
// cannot be sized or listed, and show no sequence numbers.
func (s Server) ManagesShards() bool { return s.Serverless }

// CanRefresh is false for Amazon's Serverless, which refreshes only by itself. Elastic's can be asked to.
func (s Server) CanRefresh() bool { return !s.Serverless || s.Flavor == Elasticsearch }

// ShardSettings are the settings below `index` that size an index, where the server allows that.
func (s Server) ShardSettings(shards, replicas int) Object {
	if s.ManagesShards() {
		return Object{}
	}
	return Object{"number_of_shards": fmt.Sprint(shards), "number_of_replicas": fmt.Sprint(replicas)}
}

// HasDataStreams is false for the builds of Elasticsearch without X-Pack.
func (s Server) HasDataStreams() bool { return !s.OSS }

// HasStreamLifecycle reports whether a template can give its streams a `lifecycle` of their own.
func (s Server) HasStreamLifecycle() bool { return s.AtLeast(Elasticsearch, 8, 11) }

// FixesTimestampField reports whether a data stream's time must be in @timestamp.
func (s Server) FixesTimestampField() bool { return s.Flavor == Elasticsearch }

// HasStreamAliases reports whether a data stream has aliases apart from those of its indices.
func (f Flavor) HasStreamAliases() bool { return f == Elasticsearch }
