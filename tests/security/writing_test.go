package security

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestARestoreDeliversItsDefinitionOrWritesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		index := f.CreateIndex("people", `{"settings":{"number_of_shards":3,"number_of_replicas":0},`+
			`"mappings":{"properties":{"ssn":{"type":"keyword"}}},"aliases":{"`+f.Name("live")+`":{}}}`)
		f.Load(index, peopleOf("p")...)
		dump := f.path("dump.jsonl")
		rig.Run(t, "copy", f.IndexURL(index), dump).Succeeded()
		f.Must("DELETE", "/"+index, "")
		for _, user := range f.NewUsers(f.role(on(f.Name("*"), f.write, f.create)), f.role(on(f.Name("*"), f.write))) {
			result, found := rig.Run(t, "copy", dump, user.URL), f.Do("GET", "/"+index, "")
			if result.Code != 0 {
				result.Failed(index, "403")
				require.Equal(t, 404, found.Status)
				continue
			}
			require.Equal(t, "keyword", found.Get("*.mappings.properties.ssn.type").Str, result.Stderr)
			require.Equal(t, "3", found.Get("*.settings.index.number_of_shards").Str)
			require.True(t, found.Get("*.aliases."+f.Name("live")).Exists(), result.Stderr)
			f.Must("DELETE", "/"+index, "")
		}
	})
}

func TestAUserWhoMayOnlyWriteLoads(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		index := f.index("people")
		file := rig.WriteFile(t, "people.jsonl", rig.Lines(peopleOf("p")))
		rig.Run(t, "copy", file, f.user(on(index, f.write)).IndexURL(index)).Succeeded()
		require.Equal(t, people, f.Count(index))
	})
}

// stream makes a data stream that only a request refreshes.
func (f fixture) stream(hint string) string {
	name := f.Name(hint)
	f.Must("PUT", "/_index_template/"+name, `{"index_patterns":["`+name+`"],"data_stream":{},"template":{`+
		`"settings":{"number_of_replicas":0,"refresh_interval":"-1"},"mappings":{"properties":{"@timestamp":{"type":"date"},"n":{"type":"long"}}}}}`)
	f.Must("PUT", "/_data_stream/"+name, "")
	return name
}

const events = 20

func eventDocs() (docs []rig.Doc) {
	for n := range events {
		docs = append(docs, rig.Doc{Source: fmt.Sprintf(`{"@timestamp":"2026-01-02T03:04:05Z","n":%d}`, n)})
	}
	return docs
}

func TestTheRolloverGuardWorksOrSaysThatItCannot(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		file := rig.WriteFile(t, "events.jsonl", rig.Lines(eventDocs()))
		// With these privileges on some other index, Elasticsearch skips the stream where it would refuse.
		elsewhere := on(f.index("other"), f.full())
		for hint, c := range map[string]struct {
			grant rig.Grant
			warns bool
		}{
			"unrefreshed": {grant: on("", f.write, f.read)},
			"unread":      {on("", f.write, f.metadata, f.maintenance), true},
			"unlisted":    {on("", f.write), true},
			"filtered":    {rig.Grant{Privileges: append(f.full(), f.write...), Query: mostShown}, true},
		} {
			c.grant.Name = f.stream(hint)
			pipeline := fmt.Sprintf("input: {file: {paths: [%q]}}\noutput: {elasticsearch: {urls: [%q], index: %s, action: create, id: '${! this.n }'}}",
				file, f.user(c.grant, elsewhere).URL, c.grant.Name)
			rig.RunPipeline(t, pipeline).Succeeded()
			f.Must("POST", "/"+c.grant.Name+"/_rollover", "")
			if again := rig.RunPipeline(t, pipeline); c.warns {
				again.Succeeded(c.grant.Name, "stored twice")
			} else {
				again.Succeeded()
				require.Equal(t, events, f.Count(c.grant.Name))
			}
		}
	})
}
