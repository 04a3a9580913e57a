package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/retry"
)

// ErrShardsFailed marks a reply that succeeded only on some shards.
var ErrShardsFailed = errors.New("shards failed")

// ErrShardsUncounted marks a reply in JSON to a refresh that does not say how it went.
var ErrShardsUncounted = errors.New("it does not count the shards")

// ShardFailure is the transient error in a reply's `_shards`, if there is one.
func ShardFailure(req Request, shards gjson.Result) error {
	failed := shards.Get("failed").Int()
	if failed == 0 {
		return nil
	}
	cause := ItemError(0, shards.Get("failures.0.reason"))
	cause.Class = Lost // the other shards have done their part
	return fmt.Errorf("%v: %d of %d %w: %w", req, failed, shards.Get("total").Int(), ErrShardsFailed, cause)
}

// Refresh makes one attempt to have all writes so far searchable, and returns nil
// only if they are. A block and ErrShardsFailed are not transient here, since
// most callers would rather go on without a refresh than wait for one.
func (c *Client) Refresh(ctx context.Context, index string, skipUnavailable bool) error {
	req := Request{Method: http.MethodPost, Path: Path(index, "_refresh")}
	if skipUnavailable {
		req.Query = url.Values{"ignore_unavailable": {"true"}}
	}
	reply, err := c.Send(ctx, req)
	switch shards := gjson.GetBytes(reply.Body, "_shards"); {
	case BlockedOnPurpose(err):
		return retry.Permanent(err)
	case err != nil:
		return err
	case !gjson.ValidBytes(reply.Body):
		return Garbled(req, errors.New("it is not JSON"))
	case !shards.Get("failed").Exists():
		return retry.Transient(fmt.Errorf("%v: unusable reply: %w", req, ErrShardsUncounted))
	case shards.Get("failed").Int() > 0:
		return retry.Permanent(ShardFailure(req, shards))
	}
	return nil
}
