package cluster

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// The questions that callers ask of a failure beyond its Class. The server's
// names for its errors are matched here and in classify, and nowhere else.

// IndexMissing reports whether a name or pattern resolved to no index.
func IndexMissing(err error) bool { return hasType(err, "index_not_found_exception") }

// IndexClosed reports whether the index is there, but closed.
func IndexClosed(err error) bool { return hasType(err, "index_closed_exception") }

// AlreadyExists reports whether something could not be created because it is
// there. For templates and policies only the reason says so.
func AlreadyExists(err error) bool {
	return hasType(err, "resource_already_exists_exception") || says(err, "already exists")
}

// TakesOnlyCreates reports the refusal of an index operation by a data stream.
func TakesOnlyCreates(err error) bool { return says(err, "op_type of create") }

// InvalidIndexName reports whether no index can have the name.
func InvalidIndexName(err error) bool { return hasType(err, "invalid_index_name_exception") }

// ContextMissing reports whether a scroll or point in time has expired or lost its shard.
func ContextMissing(err error) bool { return hasType(err, "search_context_missing_exception") }

// ShardMoved reports the 404 for a shard that has just moved or closed.
func ShardMoved(err error) bool {
	return hasType(err, "shard_not_found_exception", "illegal_index_shard_state_exception")
}

// TooManyClauses reports a query that is too large, which some servers send as a 500.
func TooManyClauses(err error) bool {
	return hasType(err, "too_many_clauses", "too_many_nested_clauses")
}

// BreakerTripped reports whether the server stopped short of running out of memory.
func BreakerTripped(err error) bool { return hasType(err, "circuit_breaking_exception") }

// Throttled reports whether the server asks for fewer requests.
func Throttled(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.throttled()
}

// MayBeOwnFault reports a 500 that says nothing of a node, which AttemptsAt500 bounds.
func MayBeOwnFault(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == http.StatusInternalServerError && !e.nodeTrouble()
}

// OutOfRoom reports whether the server lacked the memory for a write of this
// size, by a circuit breaker or by its limit on the bytes that are being indexed.
func OutOfRoom(err error) bool {
	return BreakerTripped(err) || indexingPressure.MatchString(reason(err))
}

// MakesOwnIDs reports a time series index's refusal of an id or a routing.
func MakesOwnIDs(err error) bool {
	return says(err, "is in time_series mode") && (says(err, "_id must be unset") || says(err, "specifying routing"))
}

// BlockedOnPurpose tells a block that someone has set from one that the cluster will lift.
func BlockedOnPurpose(err error) bool {
	return hasType(err, "cluster_block_exception") && Forbidden(err)
}

// Forbidden reports a 403, unless it only means busy.
func Forbidden(err error) bool { return StatusOf(err) == http.StatusForbidden && !Throttled(err) }

// NotFound reports a 404, whatever it is that is absent.
func NotFound(err error) bool { return StatusOf(err) == http.StatusNotFound }

// Withheld reports whether the server lacks an API, or keeps it or its subject
// from this user, so that a caller may go on without the answer. Wrong
// credentials, an outage and a missing index are none of that.
func Withheld(err error) bool {
	switch status := StatusOf(err); status {
	case http.StatusUnauthorized, http.StatusRequestTimeout:
		return false
	default:
		return (status/100 == 4 || status == http.StatusNotImplemented) && !IndexMissing(err) && !Throttled(err)
	}
}

// LacksAPI reports whether err says that the server has no such endpoint.
func LacksAPI(err error) bool {
	status := StatusOf(err)
	return status == http.StatusGone || status == http.StatusMethodNotAllowed || says(err, "no handler found for uri")
}

// TemplateWantsStream reports that an index was not created because its name has a data stream's template.
func TemplateWantsStream(err error) bool { return says(err, "creates data streams only") }

var (
	resultWindow     = regexp.MustCompile(`(?:Result window|Batch size) is too large.*?less than or equal to: \[(\d+)\]`)
	foreignSetting   = regexp.MustCompile(`(?i)(?:unknown|unavailable|private|private index|internal) setting \[([^\]]+)\]|settings \[([^\]]+)\] are not available`)
	indexingPressure = regexp.MustCompile(`rejected execution of (?:coordinating|primary|replica) operation`)
	trialTemplate    = regexp.MustCompile(`[^:]*\[simulate_template[^\]]*\][^:]*: `)
)

// ResultWindow finds index.max_result_window in the error for passing it.
func ResultWindow(err error) (hits int, found bool) {
	match := resultWindow.FindStringSubmatch(reason(err))
	if match == nil {
		return 0, false
	}
	hits, err = strconv.Atoi(match[1])
	return hits, err == nil
}

// ForeignSettings are the settings that the server says it does not have, or keeps to itself.
func ForeignSettings(err error) (names []string) {
	for _, match := range foreignSetting.FindAllStringSubmatch(reason(err), -1) {
		names = append(names, strings.Fields(strings.ReplaceAll(match[1]+match[2], ",", " "))...)
	}
	return names
}

// TrialVerdict is why the server refused a simulated template, without the parts that speak of the simulation.
func TrialVerdict(err error) (verdict string, given bool) {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Status != http.StatusBadRequest || e.Type == "" || LacksAPI(err) {
		return "", false
	}
	return trialTemplate.ReplaceAllString(e.Reason, ""), true
}

// readError classifies the failure of one document of a multi-get, which has no status.
func readError(failure gjson.Result) *Error {
	e := ItemError(0, failure)
	switch {
	case e.has("security_exception"):
		e.Class = Denied
	case !IndexMissing(e) && !IndexClosed(e) && !InvalidIndexName(e) && !hasType(e, "routing_missing_exception", "illegal_argument_exception"):
		e.Class = Busy
	}
	return e
}

// hasType reports whether the server named one of the types as err or as one of its causes.
func hasType(err error, types ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(types, e.has)
}

// says is for the failures that have no type of their own.
func says(err error, words string) bool { return strings.Contains(reason(err), words) }

func reason(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}
