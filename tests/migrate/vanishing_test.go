package migrate_test

import (
	"testing"

	"github.com/esferry/esferry/tests/rig"
)

func TestAClosedIndexIsNotLeftOutInSilence(t *testing.T) {
	server := newServer(t)
	prefix := server.Name("logs")
	for _, name := range []string{prefix + "-open", prefix + "-shut"} {
		server.Load(name, rig.Numbered(2)...)
	}
	server.Must("POST", "/"+prefix+"-shut/_close", "")
	t.Cleanup(func() { server.Do("DELETE", "/"+prefix+"-shut", "") })

	pattern := server.IndexURL(prefix + "-*")
	rig.Run(t, "copy", pattern, "-").Failed("closed", prefix+"-shut")
	rig.Run(t, "verify", pattern, server.IndexURL(prefix+"-open")).Failed("closed", prefix+"-shut")
	rig.Run(t, "copy", pattern+",-"+prefix+"-shut", "-").Succeeded("wrote 2")
}

func TestATargetThatIsDeletedUnderAFollowerFailsIt(t *testing.T) {
	server := newServer(t)
	source, target := server.CreateIndex("source", ""), server.Name("target")
	server.Load(source, rig.Numbered(2)...)
	follower := rig.Start(t, "copy", server.IndexURL(source), server.IndexURL(target), "--follow")
	follower.WaitUntil("the first pass", func() bool { return exists(server, target) && server.Do("GET", "/"+target+"/_doc/1", "").OK() })

	server.Must("DELETE", "/"+target, "")
	server.Must("PUT", "/"+source+"/_doc/late", "{}")
	follower.Wait().Failed("was deleted during the run")
}
