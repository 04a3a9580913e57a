package streams_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestReplayAfterRollovers(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"bulk", "single"} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			stream := newStream(server, "")
			for _, end := range []int{10, 20} {
				load(t, server.URL, stream, events(0, end), byID+", api: "+api).Run(t).Succeeded()
				rollOver(server, stream)
			}
			load(t, server.URL, stream, events(0, 30), byID+", api: "+api).Run(t).Succeeded()
			require.Len(t, server.Docs(stream), 30)
		})
	}
}

func TestCopyIntoAStream(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	front := rig.NewProxy(t, server.URL)
	file := rig.WriteFile(t, "events.jsonl", events(0, 2500))
	rig.Run(t, "copy", file, front.IndexURL(stream), "--id", "event_id").Succeeded()
	rollOver(server, stream)
	rig.Run(t, "copy", file, front.IndexURL(stream), "--id", "event_id").Succeeded("already so 2500")

	require.Len(t, server.Docs(stream), 2500)
	require.Len(t, front.Items(), 2500)
	require.Equal(t, "create", front.Items()[0].Action)
}

func TestOnlyOldTimestampsAreLookedUp(t *testing.T) {
	t.Parallel()
	number := func(unit time.Duration) func(time.Time) string {
		return func(at time.Time) string { return fmt.Sprint(at.UnixNano() / int64(unit)) }
	}
	layout := func(layout string, offset int) func(time.Time) string {
		return func(at time.Time) string { return `"` + at.In(time.FixedZone("", offset)).Format(layout) + `"` }
	}
	for name, c := range map[string]struct {
		mapping string
		format  func(time.Time) string
		opaque  bool
	}{
		"zone":    {`"type":"date"`, layout(time.RFC3339, 5*3600), false},
		"nanos":   {`"type":"date_nanos"`, layout("2006-01-02T15:04:05.000999999", 0), false},
		"millis":  {`"type":"date"`, number(time.Millisecond), false},
		"seconds": {`"type":"date","format":"epoch_second"`, number(time.Second), false},
		"digits":  {`"type":"date","format":"strict_date_optional_time||yyyyMMddHHmmss"`, layout("20060102150405", 0), true},
		"custom":  {`"type":"date","format":"dd/MM/yyyy HH:mm:ss"`, layout("02/01/2006 15:04:05", 0), true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			stream := newStream(server, `"properties":{"@timestamp":{`+c.mapping+`}}`)
			proxy := rig.NewProxy(t, server.URL)
			load(t, server.URL, stream, stamped(0, 5, c.format), byID).Run(t).Succeeded()
			rollOver(server, stream)
			load(t, proxy.URL, stream, stamped(0, 10, c.format), byID).Run(t).Succeeded()

			require.Len(t, server.Docs(stream), 10)
			if !c.opaque {
				require.JSONEq(t, `["0","1","2","3","4"]`, proxy.Requests(isLookUp)[0].Get("query.bool.filter.1.ids.values").Raw)
			}
		})
	}
}

func TestGeneratedIDsNeedNoLookUp(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	server.Load(stream, rig.Doc{Source: events(99, 100)})
	rollOver(server, stream)
	proxy := rig.NewProxy(t, server.URL)
	load(t, proxy.URL, stream, events(0, 5), "").Run(t).Succeeded()
	require.Equal(t, 6, server.Count(stream))
	require.Empty(t, proxy.Requests(rig.IsSearch))
}

func TestPipelineThatMovesTheTimestamp(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	server.NeedsModule("ingest-common")
	stream, pipeline := newStream(server, ""), server.Name("pipeline")
	server.Must("PUT", "/_ingest/pipeline/"+pipeline, `{"processors":[{"set":{"field":"@timestamp","value":"2001-01-01"}}]}`)
	run := load(t, server.URL, stream, events(0, 3), byID+", pipeline: "+pipeline)
	run.Run(t).Succeeded()
	rollOver(server, stream)
	run.Run(t).Failed("differs") // as it would without the rollover
	require.Len(t, server.Docs(stream), 3)
}

func TestDifferentDocumentUnderAnOldID(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	load(t, server.URL, stream, events(0, 2), byID).Run(t).Succeeded()
	rollOver(server, stream)
	changed := strings.Replace(events(0, 3), `"0",`, `"0","extra":1,`, 1)
	load(t, server.URL, stream, changed, byID).Run(t).Failed("the stored document differs", "rejected 1")
	require.Equal(t, strings.TrimSpace(events(0, 1)), server.Sources(stream)["0"])
}

func TestRetrySpansARollover(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{"own ids": byID, "generated ids": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			stream := newStream(server, "")
			proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsBulk, rig.First(1, func(r *rig.Request) *rig.Reply {
				defer rollOver(server, stream)
				return rig.DropReply(r)
			})))
			load(t, proxy.URL, stream, events(0, 20), fields).Run(t).Succeeded()
			require.Len(t, server.All(stream), 20)
		})
	}
}

func TestRolloverBetweenCheckAndWrite(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]rig.Rule{"answered": (*rig.Request).Forward, "reply lost": rig.DropReply} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.NewServer(t)
			stream := newStream(server, "")
			load(t, server.URL, stream, events(0, 10), byID).Run(t).Succeeded()
			proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsBulk, rig.First(1, func(r *rig.Request) *rig.Reply {
				rollOver(server, stream)
				return then(r)
			})))
			load(t, proxy.URL, stream, events(0, 15), byID).Run(t).Succeeded()
			require.Len(t, server.Docs(stream), 15)
		})
	}
}

func TestALookUpThatLacksHitsIsMadeAgain(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	load(t, server.URL, stream, events(0, 10), byID).Run(t).Succeeded()
	rollOver(server, stream)
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsPage, rig.First(1, rig.ShortPage(3))))
	load(t, proxy.URL, stream, events(0, 10), byID).Run(t).Succeeded()
	require.Len(t, server.Docs(stream), 10)
}

func TestReaderWhoMayNotRefresh(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.Endpoint("_refresh"), rig.Status(403)))
	run := load(t, proxy.URL, stream, events(0, 10), byID)
	run.Run(t).Succeeded()
	rollOver(server, stream)
	run.Run(t).Succeeded()
	require.Len(t, server.Docs(stream), 10)
}

func TestUserWhoMayOnlyWrite(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	proxy := rig.NewProxy(t, server.URL, onlyWrites)
	load(t, proxy.URL, stream, events(0, 10), byID).Run(t).Succeeded("cannot be read")
	require.Len(t, server.Docs(stream), 10)
}

func TestInterpolatedNamesOfEveryKind(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	automatic, plain := stream+"-new", server.CreateIndex("plain", "")
	var lines string
	for _, name := range []string{stream, automatic, plain} {
		lines += strings.ReplaceAll(events(0, 3), "{", `{"to":"`+name+`",`)
	}
	run := load(t, server.URL, "${! this.to }", lines, byID)
	run.Run(t).Succeeded()
	rollOver(server, stream)
	rollOver(server, automatic)
	run.Run(t).Succeeded()
	for _, name := range []string{stream, automatic, plain} {
		require.Len(t, server.Docs(name), 3)
	}
}

func TestRolloversAmidParallelRequests(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	stream := newStream(server, "")
	load(t, server.URL, stream, events(0, 1500), byID).Run(t).Succeeded()
	var rolling sync.Mutex // the server refuses two rollovers at once
	roll := func(r *rig.Request) *rig.Reply {
		rolling.Lock()
		defer rolling.Unlock()
		rollOver(server, stream)
		return r.Forward()
	}
	proxy := rig.NewProxy(t, server.URL, rig.When(rig.IsBulk, rig.Nth(3, roll)), rig.When(rig.IsBulk, rig.Nth(20, roll)), rig.When(rig.IsBulk, rig.Every(9, rig.DropReply)))
	load(t, proxy.URL, stream, events(0, 4000)+events(1000, 2500), byID+", max_request_size: 10KB, concurrency: 4").Run(t).Succeeded()

	require.Len(t, server.Docs(stream), 4000)
	require.LessOrEqual(t, len(proxy.Requests(rig.Endpoint("_refresh"))), 10, "the stream is measured again only for a rollover")
}

func TestAnAliasOfSeveralStreamsStoresNothingTwice(t *testing.T) {
	t.Parallel()
	server := rig.NewServer(t)
	server.NeedsElasticsearch("aliases of data streams")
	written, alias := newStream(server, ""), server.Name("alias")
	other := written + "-other"
	server.Must("PUT", "/_data_stream/"+other, "")
	server.Must("POST", "/_aliases", fmt.Sprintf(
		`{"actions":[{"add":{"index":%q,"alias":%q}},{"add":{"index":%q,"alias":%[2]q,"is_write_index":true}}]}`, other, alias, written))

	load(t, server.URL, alias, events(0, 20), byID).Run(t).Succeeded()
	rollOver(server, written)
	load(t, server.URL, alias, events(0, 30), byID).Run(t).Succeeded()
	require.Len(t, server.Docs(alias), 30)
}
