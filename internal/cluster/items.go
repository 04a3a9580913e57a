package cluster

import "errors"

// BulkOutcomes is the least filter_path that tells what became of each item
// of a bulk request. Without the status, items that succeeded would vanish.
const BulkOutcomes = "items.*.status,items.*.error,items.*.failure_store"

// ErrDiverted is the error for a document that Elasticsearch answers with a
// 2xx status and `failure_store: used`.
var ErrDiverted = errors.New("the server refused the document and put it into the failure store, where its reason is")

// AttemptsAt500 bounds the retries of a write that the server fails with an
// internal error, which is as often the write's fault as the server's.
const AttemptsAt500 = 6
