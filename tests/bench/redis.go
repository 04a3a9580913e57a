package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/esferry/esferry/tests/logdata"
	"github.com/esferry/esferry/tests/tools"
)

func indexToRedis(b *bench) comparison {
	source := b.source()
	cli, err := tools.RedisProgram(b.Context, "redis-cli")
	b.Check(err)
	commands := b.file("set.resp", logdata.Lines(b.docs, func(id, document string) string {
		key := source + ":" + id
		return fmt.Sprintf("*3\r\n$3\r\nSET\r\n$%d\r\n%s\r\n$%d\r\n%s\r\n", len(key), key, len(document), document)
	}))

	// Each run gets a new server, which then has to hold every document.
	intoRedis := func(write func(url string) measure) measure {
		server, err := tools.StartRedis(b.Context)
		b.Check(err)
		defer func() { b.Check(server.Close()) }()
		m := write(server.URL)
		keys, err := exec.CommandContext(b.Context, cli, "-u", server.URL, "dbsize").Output()
		b.Check(err)
		if got := strings.TrimSpace(string(keys)); got != strconv.Itoa(b.docs) {
			b.Fatalf("Redis holds %s keys, not %d", got, b.docs)
		}
		return m
	}
	pipe := func(url string) measure {
		file, err := os.Open(commands)
		b.Check(err)
		defer file.Close()
		cmd := exec.CommandContext(b.Context, cli, "-u", url, "--pipe")
		cmd.Stdin = file
		return timed(func() { b.Check(cmd.Run()) })
	}
	export := b.intoFile("export", b.docs, func(path string) measure {
		return b.esferry("copy", b.server.IndexURL(source), path)
	})

	return comparison{
		reference: contender{"slower of export and redis-cli --pipe", func() measure {
			exported, piped := export.run().time, intoRedis(pipe).time
			progress("export: %.3f s, redis-cli --pipe: %.3f s", exported.Seconds(), piped.Seconds())
			return measure{time: max(exported, piped)}
		}},
		ours: []contender{{"esferry copy", func() measure {
			return intoRedis(func(url string) measure { return b.esferry("copy", b.server.IndexURL(source), url) })
		}}},
		target: target{timeRatio: 1.5},
	}
}
