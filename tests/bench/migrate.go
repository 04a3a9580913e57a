package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/esferry/esferry/tests/logdata"
	"github.com/esferry/esferry/tests/rig"
)

func (b *bench) copyIndex(name, source string, want int, checkpointed bool) contender {
	return b.intoIndex(name, want, func(index string) measure {
		args := []string{"copy", b.server.IndexURL(source), b.server.IndexURL(index)}
		if checkpointed {
			args = append(args, "--checkpoint", b.newCheckpoint())
		}
		return b.esferry(args...)
	})
}

func copyWithCheckpoint(b *bench) comparison {
	return comparison{
		reference: b.copyIndex("esferry copy", b.source(), b.docs, false),
		ours:      []contender{b.copyIndex("with a checkpoint", b.source(), b.docs, true)},
		target:    target{timeRatio: 1.25},
	}
}

// following runs a copy with --follow for as long as work takes. work gets a
// function that waits for a condition, and fails if the copy has ended.
func (b *bench) following(source, target string, work func(await func(done func() bool))) measure {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context, rig.Binary(b), "copy", b.server.IndexURL(source), b.server.IndexURL(target), "--follow", "--checkpoint", b.newCheckpoint())
	cmd.Stderr = &stderr
	b.Check(cmd.Start())
	defer func() { _ = cmd.Process.Kill() }() // in case work fails
	var m measure
	ended := make(chan error, 1)
	go func() {
		var err error
		m.peak, err = rig.WaitMeasured(cmd)
		ended <- err
	}()
	elapsed := timed(func() {
		work(func(done func() bool) {
			for !done() {
				select {
				case err := <-ended:
					b.Fatalf("esferry ended by itself: %v\n%s", err, stderr.Bytes())
				case <-time.After(20 * time.Millisecond):
				}
			}
		})
	}).time
	b.Check(cmd.Process.Signal(syscall.SIGTERM))
	if err := <-ended; err != nil {
		b.Fatalf("esferry: %v\n%s", err, stderr.Bytes())
	}
	m.time = elapsed
	return m
}

// followLag writes 2,000 documents a second for ten seconds. Its time is the
// longest from a request's confirmation until the target has its last document.
func followLag(b *bench) comparison {
	const requests, each, pause = 100, 200, 100 * time.Millisecond
	type write struct {
		lastID    string
		confirmed time.Time
		reply     *rig.Reply
	}
	return comparison{
		ours: []contender{b.intoIndex("longest lag of copy --follow", requests*each+1, func(index string) measure {
			source := b.server.CreateIndex("live", indexBody)
			defer b.server.Must("DELETE", "/"+source, "")
			arrived := func(id string) func() bool {
				return func() bool { return b.server.Do("HEAD", "/"+index+"/_doc/"+id, "").OK() }
			}
			var longest time.Duration
			m := b.following(source, index, func(await func(func() bool)) {
				b.server.Load(source, rig.Doc{ID: "first", Source: "{}"})
				await(arrived("first"))
				writes := make(chan write, requests)
				go func() {
					defer close(writes)
					var body strings.Builder
					count, ticks := 0, time.Tick(pause)
					for id, document := range logdata.Documents(requests * each) {
						body.WriteString(bulkItem("index")(id, document))
						if count++; count%each == 0 {
							<-ticks
							reply := b.server.Do("POST", "/"+source+"/_bulk?filter_path=errors", body.String())
							writes <- write{id, time.Now(), reply}
							body.Reset()
						}
					}
				}()
				for w := range writes {
					if !w.reply.OK() || w.reply.Get("errors").Bool() {
						b.Fatalf("a write to the source failed: %s", w.reply.Body)
					}
					await(arrived(w.lastID))
					longest = max(longest, time.Since(w.confirmed))
				}
				await(func() bool { return b.server.Count(index) == requests*each+1 })
			})
			return measure{longest, m.peak}
		})},
		target: target{time: 2 * time.Second},
	}
}

// migrationAtScale holds each step of a migration to the bound on memory, at
// ten times the documents: three million by default.
func migrationAtScale(b *bench) comparison {
	n, source := 10*b.docs, b.server.CreateIndex("large", indexBody)
	b.esferry("copy", b.logs(n), b.server.IndexURL(source), "--id", "id")
	b.expect(source, n)
	dump := filepath.Join(b.dir, "large.jsonl.zst")
	b.esferry("copy", b.server.IndexURL(source), dump)
	at := func(work string) string { return fmt.Sprintf("%s, %d documents", work, n) }

	return comparison{ours: []contender{
		b.copyIndex(at("copy with a checkpoint"), source, n, true),
		{at("export"), func() measure { return b.esferry("copy", b.server.IndexURL(source), dump) }},
		{at("export with a checkpoint"), func() measure {
			return b.esferry("copy", b.server.IndexURL(source), filepath.Join(b.TempDir(), "large.jsonl.zst"), "--checkpoint", b.newCheckpoint())
		}},
		{at("verify against that export"), func() measure { return b.esferry("verify", b.server.IndexURL(source), dump) }},
		b.intoIndex(at("follow"), n, func(index string) measure {
			return b.following(source, index, func(await func(func() bool)) {
				await(func() bool {
					time.Sleep(time.Second) // each count refreshes the target
					return b.server.Count(index) == n
				})
			})
		}),
	}}
}
