package cluster

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/retry"
)

// Class says what follows from a failure.
type Class int

// The classes of failure.
const (
	// Refused is a request or item that is wrong and stays wrong.
	Refused Class = iota
	// Busy was not applied and may succeed later.
	Busy
	// Lost may or may not have been applied, and may succeed later.
	Lost
	// TooLarge may succeed in smaller pieces.
	TooLarge
	// Denied cannot succeed with these credentials or connection settings,
	// and neither can anything like it.
	Denied
)

// Error is a failed request, or a failed item of one.
type Error struct {
	Class  Class
	Status int    // zero if there was no usable reply
	Type   string // the server's name for it, such as index_not_found_exception
	Reason string

	request string
	causes  []string // the types of the causes below Type
	remedy  string
	network error
}

func (e *Error) Error() string {
	text := e.Reason
	if e.Status != 0 {
		text = fmt.Sprintf("%d %s", e.Status, cmp.Or(e.Type, http.StatusText(e.Status)))
		if e.Reason != "" {
			text += ": " + e.Reason
		}
	}
	if e.request != "" {
		text = e.request + ": " + text
	}
	if e.remedy != "" {
		text += " (" + e.remedy + ")"
	}
	return text
}

func (e *Error) Unwrap() error { return e.network }

// Transient reports whether another attempt may succeed.
func (e *Error) Transient() bool { return e.Class == Busy || e.Class == Lost }

// ClassOf is the class of the *Error in err, or Refused.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return Refused
}

// StatusOf is the HTTP status in err, or zero.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

func (e *Error) has(errorType string) bool {
	return e.Type == errorType || slices.Contains(e.causes, errorType)
}

// MayHaveApplied reports whether the server may have carried out what failed with err.
func MayHaveApplied(err error) bool { return ClassOf(err) == Lost }

// ErrOutcomeUnknown marks a write that may have been applied and is not safe to repeat.
var ErrOutcomeUnknown = errors.New("outcome unknown")

// OutcomeUnknown is the final error of such a write.
func OutcomeUnknown(lost error) error {
	return retry.Permanent(fmt.Errorf("%w, and not safe to repeat: %w", ErrOutcomeUnknown, lost))
}

// Garbled is the error for a 2xx reply that does not say what it must.
func Garbled(req Request, problem error) *Error {
	return &Error{Class: Lost, request: req.String(), Reason: "unusable reply: " + problem.Error()}
}

// ItemError classifies the `error` or `reason` object of one part of a reply:
// a bulk item or a shard.
func ItemError(status int, failure gjson.Result) *Error {
	e := &Error{Status: status}
	e.describe(failure)
	e.classify(true)
	return e
}

// longestForeignReply bounds what an error quotes of a gateway's page.
const longestForeignReply = 300

func replyError(req Request, reply Response, scrub *strings.Replacer) *Error {
	e := &Error{Status: reply.Status, request: req.String()}
	failure := gjson.GetBytes(reply.Body, "error")
	if failure.Exists() {
		e.describe(failure)
		e.Reason = scrub.Replace(e.Reason)
	} else {
		text := strings.Join(strings.Fields(scrub.Replace(string(reply.Body))), " ")
		e.Reason = strings.ToValidUTF8(text[:min(len(text), longestForeignReply)], "")
	}
	e.classify(failure.Exists())
	return e
}

// describe gathers the reasons along the chain of causes, as the outermost is
// often no more than "all shards failed".
func (e *Error) describe(failure gjson.Result) {
	if !failure.IsObject() {
		e.Reason = failure.String()
		return
	}
	e.Type = failure.Get("type").Str
	var reasons []string
	for _, cause := range []gjson.Result{failure, failure.Get("root_cause.0"), failure.Get("failed_shards.0.reason")} {
		for ; cause.IsObject(); cause = cause.Get("caused_by") {
			e.causes = append(e.causes, cause.Get("type").Str)
			if reason := cause.Get("reason").Str; reason != "" && !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	e.Reason = strings.Join(reasons, ": ")
}

// classify is the one place that gives meaning to a status. fromServer is
// false for a reply that a gateway may have written after passing the request on.
func (e *Error) classify(fromServer bool) {
	switch status := e.Status; {
	case e.has("cluster_block_exception") && status != http.StatusBadRequest:
		e.Class = Busy // blocks get lifted, whatever status they carry
	case e.throttled():
		e.Class = Busy
	case status == http.StatusUnauthorized:
		e.Class, e.remedy = Denied, "check the user name and password, API key or token"
	case status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		e.Class, e.remedy = Denied, "check the credentials, and that they have the privilege for this"
	case status/100 == 3:
		e.Class, e.remedy = Denied, "redirects are not followed: use the address of the cluster itself"
	case status == http.StatusRequestEntityTooLarge:
		e.Class, e.remedy = TooLarge, "larger than the server or a proxy before it accepts"
	case e.nodeTrouble():
		e.Class = Lost
	case status == http.StatusRequestTimeout, status == http.StatusServiceUnavailable && fromServer:
		e.Class = Busy
	case strings.Contains(e.Reason, "is a metadata field"):
		e.remedy = "drop it with exclude; on the command line, --id _id or --id _id.FIELD makes the id of an _id"
	case e.has("fail_processor_exception"): // an ingest pipeline's verdict, sent as a 500
	case status >= 500 && status != http.StatusNotImplemented:
		e.Class = Lost
	}
}

// nodeTrouble is a write whose node or shard went away. Even "primary shard is
// not active" may have been applied: the server says that too once it has given
// up repeating a write whose primary died before it could answer.
func (e *Error) nodeTrouble() bool {
	return e.has("unavailable_shards_exception") && strings.Contains(e.Reason, "primary shard is") ||
		slices.ContainsFunc([]string{
			"node_closed_exception", "node_disconnected_exception", "node_not_connected_exception", "connect_transport_exception",
			"retry_on_primary_exception", "already_closed_exception",
		}, e.has)
}

// throttled also knows Amazon's way of saying 429.
func (e *Error) throttled() bool {
	return e.Status == http.StatusTooManyRequests ||
		e.Status == http.StatusForbidden && e.Type == "" && strings.Contains(e.Reason, "Request throttled")
}

func networkError(req Request, err error, connected bool) *Error {
	e := &Error{Class: Busy, request: req.String(), Reason: err.Error(), network: err}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		e.Class, e.remedy = Denied, "trust the server's CA with tls.root_cas_file or ca_fingerprint; on the command line, --source-ca or --target-ca"
	case notTLS:
		e.Class, e.remedy = Denied, "the server does not speak TLS: start its URL with http://"
	case operation != nil && operation.Op == "remote error" && strings.Contains(e.Reason, "certificate"):
		e.Class, e.remedy = Denied, "the server wants a client certificate that it trusts: set tls.client_certs"
	case connected:
		e.Class = Lost
	}
	return e
}
