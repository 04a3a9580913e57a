package migrate_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/esferry/esferry/tests/rig"
)

func TestAKilledCopyEndsCompleteWithoutStartingOver(t *testing.T) {
	server := newServer(t)
	const documents = 3000
	source, target, checkpoint := server.CreateIndex("source", rig.Shards(2)), server.Name("target"), tempPath(t, "checkpoint")
	server.Load(source, rig.Numbered(documents)...)
	to := rig.NewProxy(t, server.URL)
	args := []string{"copy", server.IndexURL(source), to.IndexURL(target), "--checkpoint", checkpoint, "--batch-size", "50"}
	random := rand.New(rand.NewPCG(1, 2))

	for kill := range 3 {
		goal := len(to.Items()) + 200 + random.IntN(300)
		earlier, _ := os.ReadFile(checkpoint)
		process := rig.Start(t, append(args, "--rate", "500")...)
		process.WaitUntil("progress that is saved", func() bool {
			saved, _ := os.ReadFile(checkpoint)
			return len(to.Items()) >= goal && string(saved) != string(earlier) && strings.Contains(string(saved), "position")
		})
		process.Kill()
		// Closing an index ends its search contexts, and no one else's.
		server.Must("POST", "/"+source+"/_close", "")
		server.Must("POST", "/"+source+"/_open?wait_for_active_shards=1", "")
		updates := make([]rig.Doc, 20)
		for i := range updates {
			updates[i] = rig.Doc{ID: strconv.Itoa(random.IntN(documents)), Source: fmt.Sprintf(`{"n":%d}`, -kill)}
		}
		server.Load(source, updates...)
		server.Must("POST", "/"+source+"/_forcemerge?max_num_segments=1", "")
	}
	before := len(to.Items())
	rig.Run(t, args...).Succeeded()
	require.Less(t, len(to.Items())-before, documents-200, "the last run went on from the checkpoint")
	rig.Run(t, "verify", server.IndexURL(source), server.IndexURL(target)).Succeeded()

	server.Load(source, rig.Doc{ID: "late", Source: `{"n":0}`})
	rig.Run(t, args...).Succeeded("read 1, wrote 1")
}

func TestACheckpointKnowsItsTarget(t *testing.T) {
	server := newServer(t)
	source, target, checkpoint := server.CreateIndex("source", ""), server.Name("target"), tempPath(t, "checkpoint")
	server.Load(source, rig.Numbered(3)...)
	copyTo := func(url string, flags ...string) rig.Result {
		return rig.Run(t, append([]string{"copy", server.IndexURL(source), url, "--checkpoint", checkpoint}, flags...)...)
	}
	copyTo(server.IndexURL(target)).Succeeded("wrote 3")
	copyTo(rig.NewProxy(t, server.URL).IndexURL(target)).Succeeded("wrote 0")
	copyTo(server.IndexURL(target), "--partition", "0/2").Failed("partition")
	copyTo(server.IndexURL(server.CreateIndex("other", ""))).Failed("another target")

	server.Must("DELETE", "/"+target, "")
	copyTo(server.IndexURL(target)).Failed("was deleted")
	require.False(t, exists(server, target))
	copyTo(server.IndexURL(server.CreateIndex("target", ""))).Failed("made anew")
}

func TestPartitionsMayStartAtOnce(t *testing.T) {
	server := newServer(t)
	index, stream := server.CreateIndex("index", rig.Shards(2)), server.Name("stream")
	server.Load(index, rig.Numbered(100)...)
	createStream(server, stream)
	for hint, source := range map[string]string{"index-copy": index, "stream-copy": stream} {
		target := server.Name(hint)
		var gate rig.Gate
		proxy := rig.NewProxy(t, server.URL, rig.When(changes, gate.Hold))
		var processes []*rig.Process
		for share := range 3 {
			processes = append(processes, rig.Start(t, "copy", server.IndexURL(source), proxy.IndexURL(target),
				"--partition", fmt.Sprintf("%d/3", share), "--checkpoint", tempPath(t, "checkpoint")))
		}
		rig.Eventually(t, "each share to find the target missing", func() bool { return gate.Arrived() == 3 })
		gate.Open()
		for _, process := range processes {
			require.NotContains(t, process.Wait().Succeeded().Stderr, "differs")
		}
		require.Equal(t, server.Sources(source), server.Sources(target))
		require.Len(t, proxy.Items(), server.Count(source), "the shares are disjoint")
	}
}

func TestFollowStopsAtASecondIndexForOneTarget(t *testing.T) {
	server := newServer(t)
	target := server.Name("target")
	server.Load(server.CreateIndex("part-1", ""), rig.Doc{ID: "1", Source: `{"n":1}`})
	process := rig.Start(t, "copy", server.IndexURL(server.Name("part-*")), server.IndexURL(target), "--follow")
	process.WaitUntil("the first pass", func() bool { return server.Count(target) == 1 })
	server.Load(server.CreateIndex("part-2", ""), rig.Doc{ID: "1", Source: `{"n":2}`})

	stderr := process.Wait().Failed("--prefix-ids").Stderr
	require.Equal(t, 1, strings.Count(stderr, "verify --repair"))
	require.Equal(t, map[string]string{"1": `{"n":1}`}, server.Sources(target))
}

func TestFollowMapsTheFieldsThatARolloverBrings(t *testing.T) {
	server := newServer(t)
	source, target := server.Name("source"), server.Name("target")
	createStream(server, source)
	process := rig.Start(t, "copy", server.IndexURL(source), server.IndexURL(target), "--follow")
	process.WaitUntil("the first pass", func() bool { return server.Count(target) == 2 })

	server.Must("PUT", "/_component_template/"+source+"-part", `{"template":{"mappings":{"properties":{"peer":{"type":"ip"}}}}}`)
	server.Must("POST", "/"+source+"/_rollover", "")
	server.Load(source, rig.Doc{Source: `{"@timestamp":"2026-01-03T00:00:00Z","peer":"::1"}`})
	process.WaitUntil("the new backing index", func() bool { return server.Count(target) == 3 })
	process.Stop().Succeeded()
	require.Equal(t, "ip", fieldType(server, target, "peer"))
}

// TestTheIndexedJob runs each pod's containers as Kubernetes would.
func TestTheIndexedJob(t *testing.T) {
	server := newServer(t)
	type container struct{ Args []string }
	var settings, files struct{ Data map[string]string }
	var job struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct {
					Init       []container `yaml:"initContainers"`
					Containers []container
				}
			}
		}
	}
	manifests := yaml.NewDecoder(strings.NewReader(rig.ReadFile(t, rig.Path("deploy/kubernetes-job.yaml"))))
	for _, into := range []any{&settings, &files, &job} {
		require.NoError(t, manifests.Decode(into))
	}
	require.Equal(t, strconv.Itoa(job.Spec.Completions), settings.Data["SHARES"])

	source, target := server.CreateIndex("source", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"n":{"type":"short"}}}}`), server.Name("target")
	server.Load(source, rig.Numbered(100)...)
	proxy := rig.NewProxy(t, server.URL)
	for name, value := range map[string]string{
		"SOURCE_URL": server.URL, "SOURCE_INDEX": source, "TARGET_URL": proxy.URL, "TARGET_INDEX": target, "CHECKPOINT_INDEX": server.Name("checkpoints"),
	} {
		require.Contains(t, settings.Data, name)
		settings.Data[name] = value
	}
	replacements := []string{"/etc/esferry/copy.yaml", rig.WriteFile(t, "copy.yaml", files.Data["copy.yaml"])}
	var env []string
	for name, value := range settings.Data {
		env, replacements = append(env, name+"="+value), append(replacements, "$("+name+")", value)
	}
	runJob := func() {
		for _, stage := range [][]container{job.Spec.Template.Spec.Init, job.Spec.Template.Spec.Containers} {
			var pods []*rig.Process
			for pod := range job.Spec.Completions {
				command := rig.Command{Env: append([]string{"JOB_COMPLETION_INDEX=" + strconv.Itoa(pod)}, env...)}
				for _, arg := range stage[0].Args {
					command.Args = append(command.Args, strings.NewReplacer(replacements...).Replace(arg))
				}
				pods = append(pods, command.Start(t))
			}
			for _, pod := range pods {
				pod.Wait().Succeeded()
			}
		}
	}

	runJob()
	server.Load(source, rig.Doc{ID: "late", Source: `{"n":0}`})
	runJob()
	requireSameIndex(t, server, source, server, target)
	require.Len(t, proxy.Items(), 101, "the second run brings only what is new")
}

func TestFollowMakesItsTargetLikeTheFirstIndexToAppear(t *testing.T) {
	server := newServer(t)
	target := server.Name("target")
	args := []string{"copy", server.IndexURL(server.Name("late-*")), server.IndexURL(target), "--checkpoint", tempPath(t, "checkpoint")}
	rig.Run(t, args...).Failed("each pattern matches")
	idle := rig.Start(t, append(args, "--follow")...)
	idle.WaitForStderr("matches no index yet")
	idle.Stop().Succeeded()
	require.False(t, exists(server, target))

	process := rig.Start(t, append(args, "--follow")...)
	process.WaitForStderr("matches no index yet")
	source := server.CreateIndex("late-1", `{"settings":{"number_of_replicas":0},"mappings":{"properties":{"a":{"type":"ip"}}}}`)
	server.Load(source, rig.Doc{ID: "1", Source: `{"a":"::1"}`})
	process.WaitUntil("the document", func() bool { return exists(server, target) && server.Count(target) == 1 })
	require.Equal(t, 1, strings.Count(process.Stop().Succeeded().Stderr, "matches no index yet"))
	require.Equal(t, "ip", fieldType(server, target, "a"))

	rig.Run(t, args...).Succeeded()
	server.Must("DELETE", "/"+target, "")
	rig.Run(t, args...).Failed("belongs to another target")
}
