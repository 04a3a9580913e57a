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

	sent []*redis.Cmd // of the current attempt, with MULTI and EXEC
}

func groupByKey(writes []write) []*group {
	groups := make([]*group, 0, len(writes))
	byKey := make(map[string]*group, len(writes))
	for i := range writes {
		w := &writes[i]
		if w.rejected {
			continue
		}
		g := byKey[w.key]
		if g == nil {
			g = &group{key: w.key}
			byKey[w.key], groups = g, append(groups, g)
		}
		g.writes = append(g.writes, w)
	}
	return groups
}

// queue adds commands to pipe, and returns where their replies will be.
func (g *group) queue(ctx context.Context, pipe redis.Pipeliner, commands ...[]any) []*redis.Cmd {
	if g.asking {
		pipe.Do(ctx, "asking")
	}
	sent := make([]*redis.Cmd, len(commands))
	for i, args := range commands {
		sent[i] = pipe.Do(ctx, args...)
	}
	return sent
}

func (g *group) queueWrites(ctx context.Context, pipe redis.Pipeliner) {
	commands := g.writes[0].commands
	if len(g.writes) > 1 || len(commands) > 1 {
		commands = [][]any{{"multi"}}
		for _, w := range g.writes {
			commands = append(commands, w.commands...)
		}
		commands = append(commands, []any{"exec"})
	}
	g.sent = g.queue(ctx, pipe, commands...)
}

// readReplies gives each write its outcome, or returns the fault that befell them all.
func (g *group) readReplies() error {
	for _, cmd := range g.sent {
		// A broken connection also marks the commands whose replies had come.
		if cmd.Val() == nil && cmd.Err() != nil {
			return cmd.Err()
		}
	}
	if len(g.sent) > 1 {
		replies, _ := g.sent[len(g.sent)-1].Val().([]any)
		if len(replies) != len(g.sent)-2 {
			return fmt.Errorf("EXEC gave %d replies to %d commands", len(replies), len(g.sent)-2)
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
