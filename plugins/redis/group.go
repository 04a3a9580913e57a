package redis

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// group is a batch's writes to one key. Several commands go as a transaction,
// so that the server runs all or none, and a retry cannot change their order.
type group struct {
	key     string
	writes  []*write
	settled bool

	redirect string // the node to try next, if the last one named it
	asking   bool   // that node is still importing the key's slot

	first [1]*write // backs writes, as most keys have one
	// The current attempt's place in its pipeline, with MULTI and EXEC.
	from, to int
}

func groupByKey(writes []write) []*group {
	store, groups := make([]group, len(writes)), make([]*group, 0, len(writes))
	byKey := make(map[string]*group, len(writes))
	for i := range writes {
		w := &writes[i]
		if w.rejected {
			continue
		}
		g := byKey[w.key]
		if g == nil {
			g = &store[i]
			g.key, g.writes = w.key, g.first[:0]
			byKey[w.key], groups = g, append(groups, g)
		}
		g.writes = append(g.writes, w)
	}
	return groups
}

// begin starts the group's part of a pipeline.
func (g *group) begin(ctx context.Context, pipe redis.Pipeliner) {
	if g.asking {
		pipe.Do(ctx, "asking")
	}
	g.from = pipe.Len()
}

func (g *group) queue(ctx context.Context, pipe redis.Pipeliner) {
	g.begin(ctx, pipe)
	several := len(g.writes) > 1 || len(g.writes[0].commands) > 1
	if several {
		pipe.Do(ctx, "multi")
	}
	for _, w := range g.writes {
		for _, args := range w.commands {
			pipe.Do(ctx, args...)
		}
	}
	if several {
		pipe.Do(ctx, "exec")
	}
	g.to = pipe.Len()
}

// readReplies gives each write its outcome, or returns the fault that befell them all.
func (g *group) readReplies(pipeline []redis.Cmder) error {
	sent := pipeline[g.from:g.to]
	for _, cmd := range sent {
		// A broken connection also marks the commands whose replies had come.
		if cmd.Err() != nil && cmd.(*redis.Cmd).Val() == nil {
			return cmd.Err()
		}
	}
	if len(sent) > 1 {
		replies, _ := sent[len(sent)-1].(*redis.Cmd).Val().([]any)
		if len(replies) != len(sent)-2 {
			return fmt.Errorf("EXEC gave %d replies to %d commands", len(replies), len(sent)-2)
		}
		for _, w := range g.writes {
			for _, reply := range replies[:len(w.commands)] {
				if err, failed := reply.(error); failed && !w.rejected {
					w.reject(g.about(err))
				}
			}
			replies = replies[len(w.commands):]
		}
	}
	g.settled = true
	return nil
}

func (g *group) about(err error) error { return fmt.Errorf("key %q: %w", g.key, err) }

func (g *group) reject(reason error) {
	for _, w := range g.writes {
		w.reject(g.about(reason))
	}
	g.settled = true
}

// rejectUntilDeleted rejects the writes that come before the key's deletion.
func (g *group) rejectUntilDeleted(reason error) {
	kept := slices.IndexFunc(g.writes, func(w *write) bool { return w.commands[0][0] == del })
	if kept < 0 {
		g.reject(reason)
		return
	}
	for _, w := range g.writes[:kept] {
		w.reject(g.about(reason))
	}
	g.writes = g.writes[kept:]
}

// follow notes the node that a reply such as "MOVED 3999 10.0.0.2:6379" names.
// One that names no host means that of the node which sent it.
func (g *group) follow(redirection error, from string) {
	text := redirection.Error()
	g.asking = redis.HasErrorPrefix(redirection, "ASK")
	target := text[strings.LastIndexByte(text, ' ')+1:]
	if colon := strings.LastIndexByte(target, ':'); colon >= 0 {
		sameHost, _, _ := net.SplitHostPort(from)
		g.redirect = net.JoinHostPort(cmp.Or(strings.Trim(target[:colon], "[]"), sameHost), target[colon+1:])
	}
}
