package cluster

import (
	"errors"
	"net/http"
)

// NodeLost reports whether a node may have died while it worked on the request:
// the one that was asked, or one that it asked in turn.
func NodeLost(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Class == Lost && e.network != nil || e.Status == http.StatusBadGateway || e.Status == http.StatusGatewayTimeout ||
		hasType(err, "node_disconnected_exception", "node_closed_exception"))
}

// SnapshotLost reports whether a point in time can give no more pages: it has
// expired, or its shard has left the node, or its node has left the cluster.
func SnapshotLost(err error) bool {
	return ContextMissing(err) || ShardMoved(err) || says(err, "no node found for id") ||
		hasType(err, "search_context_missing_nodes_exception", "no_such_node_exception", "no_shard_available_action_exception")
}

// CopyAbsent reports whether the node to which a search was Pinned has no working copy of the shard.
func CopyAbsent(err error) bool {
	return says(err, "no data nodes with criteria") || ShardMoved(err) || hasType(err, "no_shard_available_action_exception")
}

// TooManyContexts reports that a node holds as many points in time, or scrolls, as it may.
func TooManyContexts(err error) bool { return says(err, "Trying to create too many") }

// KeepAliveTooLong reports that a context was to live longer than the cluster allows.
func KeepAliveTooLong(err error) bool { return says(err, "Keep alive for ") }

// SearchBroke reports a search that has met a fault in the server's own code. It
// comes as a 500, like an outage, but the same search would meet it again.
func SearchBroke(err error) bool {
	return StatusOf(err) == http.StatusInternalServerError && !SnapshotLost(err) && hasType(err,
		"arithmetic_exception", "array_index_out_of_bounds_exception", "class_cast_exception", "date_time_exception",
		"illegal_argument_exception", "null_pointer_exception", "number_format_exception", "unsupported_operation_exception")
}
