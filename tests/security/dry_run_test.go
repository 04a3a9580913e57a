package security

import (
	"testing"

	"github.com/esferry/esferry/tests/rig"
)

func TestADryRunNamesThePrivilegeThatCreatingWouldLack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, elasticsearch)
	aliased := f.CreateIndex("aliased", `{"aliases":{"`+f.Name("live")+`":{}}}`)
	plain, stream := f.CreateIndex("plain", ""), f.stream("stream")
	dumps := map[string]string{}
	for _, name := range []string{aliased, plain, stream} {
		dumps[name] = f.path("dump.jsonl")
		rig.Run(t, "copy", f.IndexURL(name), dumps[name]).Succeeded()
	}
	for _, path := range []string{aliased, plain, "_data_stream/" + stream, "_index_template/" + stream} {
		f.Must("DELETE", "/"+path, "")
	}
	all := f.Name("*")
	users := f.NewUsers(f.role(on(all, f.write)), f.role(on(all, f.write, f.metadata, f.create)))
	writer, creator := users[0], users[1]

	for _, test := range []struct {
		user            *rig.Server
		name, privilege string
	}{
		{writer, plain, "create_index"}, {creator, aliased, "manage on"}, {creator, stream, "manage_index_templates"},
	} {
		rig.Run(t, "copy", dumps[test.name], test.user.URL, "--dry-run").Failed("this user lacks", test.privilege)
		rig.Run(t, "copy", dumps[test.name], test.user.URL).Failed("403")
	}
	rig.Run(t, "copy", dumps[plain], creator.URL, "--dry-run").Succeeded()
	rig.Run(t, "copy", dumps[plain], creator.URL).Succeeded()
}
