package ship_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/esferry/esferry/tests/events/standin"
	"github.com/esferry/esferry/tests/rig"
)

// replicates runs a deployed pipeline twice, and returns once each run has
// become ready, written one new event and stopped cleanly.
func replicates(t *testing.T, address string, command rig.Command) {
	server, db := rig.NewServer(t), startDB(t)
	stream := server.Name("events")
	command.Dir = t.TempDir()
	command.Env = []string{
		"ESFERRY_HTTP_ADDRESS=" + address, "ESFERRY_ESDB_URL=" + db.URL(), "ESFERRY_URL=" + server.URL,
		"ESFERRY_INDEX=" + stream, "ESFERRY_CHECKPOINT_INDEX=" + server.Name("checkpoints"),
	}
	for run := 1; run <= 2; run++ {
		db.Append("orders", standin.Event{Type: "Placed", Data: "{}"})
		s := running{command.Start(t), t, address}
		s.awaitReady(200)
		status, _ := s.get("/ping")
		require.Equal(t, 200, status)
		s.awaitMetric(`esferry_documents outcome="written"`, is(1))
		s.awaitMetric(`esferry_documents outcome="read"`, is(1))
		s.Stop().Succeeded()
		require.Equal(t, run, server.Count(stream))
	}
}

func TestThePipelineOfTheDeployment(t *testing.T) {
	t.Parallel()
	pipelines := pipelinesIn(t, rig.ReadFile(t, rig.Path("deploy/kubernetes-deployment.yaml")))
	replicates(t, freeAddress(t), rig.Pipeline(t, pipelines[0]))
}

func TestTheCommandOfTheComposeFile(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct{ Command, Volumes []string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(rig.ReadFile(t, rig.Path("deploy/compose.yaml"))), &compose))
	service, address := compose.Services["esferry"], freeAddress(t)
	mount := strings.Split(service.Volumes[0], ":")
	outside := strings.NewReplacer("0.0.0.0:4195", address, mount[1], rig.Path(filepath.Join("deploy", mount[0])))
	args := []string{"run"}
	if !rig.NewServer(t).RunsLifecycles() {
		args = append(args, "--set=output.elasticsearch.data_stream.lifecycle.tiers=[]")
	}
	for _, arg := range service.Command[1:] {
		args = append(args, outside.Replace(arg))
	}
	replicates(t, address, rig.Command{Args: args})
}

func TestTheEmbeddingExample(t *testing.T) {
	t.Parallel()
	server, folder := rig.NewServer(t), t.TempDir()
	binary, index := filepath.Join(folder, "embed"), server.CreateIndex("orders", "")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".")
	build.Dir, build.Env = rig.Path("examples/embed"), append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))

	run := func(pipeline string) (string, error) {
		command := exec.CommandContext(t.Context(), binary, "run", pipeline)
		command.Dir, command.Env = folder, []string{"ESFERRY_URL=" + server.URL, "ESFERRY_INDEX=" + index}
		output, err := command.CombinedOutput()
		return string(output), err
	}
	log, err := run(rig.Path("examples/embed/pipeline.yaml"))
	require.NoError(t, err, log)
	require.Equal(t, 100, server.Count(index))

	log, err = run(rig.WriteFile(t, "missing.yaml", "{http: {enabled: false}, input: {document_file: {paths: [absent.jsonl]}}}"))
	require.Error(t, err)
	require.Contains(t, log, "absent.jsonl")
}
