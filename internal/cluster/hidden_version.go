package cluster

import "context"

// Adapt builds a request for this server. One that hides its version is taken
// for recent, so the request also carries its form for the oldest server that
// we support, which the client sends instead once it has learnt better.
func (s Server) Adapt(build func(Server) Request) Request {
	req := build(s)
	if s.Major == 0 {
		oldest := Server{Flavor: s.Flavor, Major: 1}
		if s.Flavor == Elasticsearch {
			oldest.Major, oldest.Minor = 7, 10
		}
		req.forOldest = new(build(oldest))
	}
	return req
}

// sendAdapted is send, in the form that the server understands.
func (c *Client) sendAdapted(ctx context.Context, req Request) (Response, error) {
	if req.forOldest == nil {
		return c.send(ctx, req)
	}
	if !c.provedOld.Load() {
		if reply, err := c.send(ctx, req); !tooRecent(err) {
			return reply, err
		}
		c.provedOld.Store(true)
	}
	req.Query, req.Body = req.forOldest.Query, req.forOldest.Body
	return c.send(ctx, req)
}

// tooRecent reports the refusal of something that Adapt adds for recent servers.
func tooRecent(err error) bool {
	return says(err, "exclude_vectors]") || says(err, "[search_pipeline]") || says(err, "no Preference for [_primary]")
}
