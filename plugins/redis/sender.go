package redis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/esferry/esferry/internal/pace"
	"github.com/esferry/esferry/internal/retry"
)

// unwritablePatience is how long a full or read-only server is waited for.
// A failover or an expiry may mend that soon, but mostly it takes a person.
const unwritablePatience = 15 * time.Second

// sender delivers one batch at a time, which with groups keeps each key's order.
type sender struct {
	nodes   *nodes
	policy  retry.Policy
	meter   func(api string, took time.Duration, sent, received int)
	pace    *pace.Limit
	appends bool
	// keyType, if set, is checked first: the TTL that follows a refused write
	// would still be set, on a key that is not ours.
	keyType string

	broken error // nothing may be sent after a batch that was left unconfirmed
}

// send returns once each write has its outcome.
func (s *sender) send(ctx context.Context, writes []write) {
	for part := range slices.Chunk(writes, s.pace.Step()) {
		pending := groupByKey(part)
		if s.broken == nil {
			s.broken = s.pace.Wait(ctx, len(part))
		}
		if s.broken == nil {
			s.broken = s.deliver(ctx, pending)
		}
		for _, g := range pending {
			for _, w := range g.writes {
				if !g.settled {
					w.err = s.broken
				}
			}
		}
	}
}

func (s *sender) deliver(ctx context.Context, groups []*group) error {
	pending := slices.Clone(groups)
	var unwritableSince time.Time
	return withRemedy(s.policy.Do(ctx, func() error {
		fault, before := s.attempt(ctx, pending), len(pending)
		pending = slices.DeleteFunc(pending, func(g *group) bool { return g.settled })
		progressed, kind := len(pending) < before, kindOf(fault)
		if progressed || kind != unwritable || unwritableSince.IsZero() {
			unwritableSince = time.Now()
		}
		switch {
		case fault == nil || kind == fatal || time.Since(unwritableSince) > unwritablePatience:
			return fault
		case progressed:
			return retry.AfterProgress(retry.Transient(fault))
		}
		return retry.Transient(fault)
	}))
}

// attempt sends each node its groups, and returns a fault that left some unsettled.
func (s *sender) attempt(ctx context.Context, pending []*group) (fault error) {
	defer func() {
		if fault != nil {
			s.nodes.refresh(ctx)
		}
	}()
	byNode := map[string][]*group{}
	for _, g := range pending {
		address, err := s.nodes.address(ctx, g.key)
		if err != nil {
			return err
		}
		address = cmp.Or(g.redirect, address)
		byNode[address] = append(byNode[address], g)
	}
	faults := map[string]*error{}
	var exchanges sync.WaitGroup
	for address, groups := range byNode {
		client, fault := s.nodes.client(address), new(error)
		faults[address] = fault
		exchanges.Go(func() { *fault = s.exchange(ctx, client, groups) })
	}
	exchanges.Wait()
	for address, met := range faults {
		if *met == nil {
			continue
		}
		if kindOf(*met) != redirected {
			s.nodes.forget(address)
		}
		fault = graver(fault, fmt.Errorf("the Redis at %s: %w", address, *met))
	}
	return fault
}

func graver(first, second error) error {
	if first == nil || kindOf(first) != fatal && kindOf(second) == fatal {
		return second
	}
	return first
}

// exchange is one pipeline to one node.
func (s *sender) exchange(ctx context.Context, client *redis.Client, groups []*group) (fault error) {
	if err := s.lookAhead(ctx, client, groups); err != nil {
		for _, g := range groups {
			g.redirect, g.asking = "", false
		}
		return err
	}
	groups = slices.DeleteFunc(groups, func(g *group) bool { return g.settled })
	pipe := client.Pipeline()
	for _, g := range groups {
		g.queue(ctx, pipe)
	}
	started := time.Now()
	sent, _ := pipe.Exec(ctx) // each command holds its own error
	s.meter("redis", time.Since(started), 0, 0)
	for _, g := range groups {
		err := g.readReplies(sent)
		if g.redirect, g.asking = "", false; err == nil {
			continue
		}
		switch kind := kindOf(err); {
		case kind == refused:
			g.reject(err)
		case kind == lost && s.appends:
			g.reject(fmt.Errorf("outcome unknown: the reply was lost, and sending it again could store it twice: %w", err))
		case kind == redirected:
			g.follow(err, client.Options().Addr)
			fallthrough
		default:
			fault = graver(fault, err)
		}
	}
	return fault
}

// lookAhead asks for the types of the keys where that matters. Before appends
// it also shows that the connection works, so that an outage which began
// earlier leaves no outcome in doubt.
func (s *sender) lookAhead(ctx context.Context, client *redis.Client, groups []*group) error {
	if s.keyType == "" {
		if !s.appends {
			return nil
		}
		groups = groups[:1]
	}
	pipe := client.Pipeline()
	types := make([]*redis.Cmd, len(groups))
	for i, g := range groups {
		g.begin(ctx, pipe)
		types[i] = pipe.Do(ctx, "type", g.key)
	}
	_, _ = pipe.Exec(ctx)
	for i, g := range groups {
		found, err := types[i].Text()
		switch {
		case err != nil && (kindOf(err) == lost || kindOf(err) == busy):
			return err
		case err == nil && s.keyType != "" && found != s.keyType && found != "none":
			g.rejectUntilDeleted(fmt.Errorf("WRONGTYPE the key holds a %s", found))
		}
	}
	return nil
}
