package chaos_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// place has one of its fields set.
type place struct{ file, index, events string }

// route is what a user asks for, which either `esferry copy` or a pipeline can do.
type route struct {
	source, target place
	idField        string
	rejects        string
	checkpoint     bool
	follow         bool
	repair         bool // `esferry verify --repair`, in place of a copy
	batchSize      int
	concurrency    int

	viaCopy bool
	// input and output are further fields of a pipeline.
	input, output object
}

type object = map[string]any

func (tr *trial) newRoute(source, target place) route {
	return route{
		source: source, target: target, viaCopy: tr.oneIn(2),
		batchSize: tr.between(10, 40), concurrency: pick(tr.Rand, 0, 0, 1, 3),
		input: object{}, output: object{},
	}
}

// patience is how long a run waits. Zero leaves the default.
type patience struct{ retryFor, timeout time.Duration }

func (r route) command(tr *trial, p patience) rig.Command {
	if r.viaCopy || r.repair {
		return rig.Command{Args: r.commandLine(tr, p)}
	}
	output := r.outputConfig(tr, p)
	if r.rejects != "" {
		output = object{"fallback": []object{output, {"document_file": object{"path": r.rejects, "format": "rejects", "mode": "append"}}}}
	}
	pipeline, err := json.Marshal(object{"input": r.inputConfig(tr, p), "output": output, "logger": object{"level": "warn"}})
	require.NoError(tr.t, err)
	return rig.Pipeline(tr.t, string(pipeline))
}

func (r route) commandLine(tr *trial, p patience) []string {
	args := []string{"copy"}
	if r.repair {
		args = []string{"verify", "--repair", "--max-deletes=1000", "--max-overwrites=1000"}
	}
	add := func(flag, value string) {
		if !slices.Contains([]string{"", "0", "0s", "false"}, value) {
			args = append(args, "--"+flag+"="+value)
		}
	}
	for i, side := range []place{r.source, r.target} {
		if side.index == "" {
			args = append(args, cmp.Or(side.file, side.events))
			continue
		}
		args = append(args, tr.proxy.IndexURL(side.index))
		name := []string{"source", "target"}[i]
		add(name+"-retry-for", p.retryFor.String())
		add(name+"-timeout", p.timeout.String())
	}
	if r.repair {
		return args
	}
	add("id", r.idField)
	add("follow", strconv.FormatBool(r.follow))
	add("batch-size", strconv.Itoa(r.batchSize))
	add("concurrency", strconv.Itoa(r.concurrency))
	if r.checkpoint {
		add("checkpoint", tr.path("checkpoint"))
	}
	return args
}

func (r route) inputConfig(tr *trial, p patience) object {
	name, fields := "document_file", object{"paths": []string{r.source.file}}
	switch {
	case r.source.index != "":
		name, fields = "elasticsearch", r.connection(tr, p, r.source)
		fields["batch_size"], fields["follow"], fields["follow_interval"] = r.batchSize, r.follow, "100ms"
	case r.source.events != "":
		name, fields = "eventstore", object{"connection_string": r.source.events, "format": "document", "follow": r.follow, "backoff": backoff(p)}
	}
	if r.checkpoint {
		fields["checkpoint"] = object{"file": tr.path("checkpoint")}
	}
	return component(name, fields, r.input)
}

func (r route) outputConfig(tr *trial, p patience) object {
	if r.target.index == "" {
		return component("document_file", object{"path": r.target.file, "format": "dump", "mode": "replace"}, r.output)
	}
	fields := r.connection(tr, p, r.target)
	fields["batching"] = object{"count": r.batchSize, "period": "10ms"}
	if r.idField != "" {
		fields["id"] = "${! this." + r.idField + " }"
	}
	return component("elasticsearch", fields, r.output)
}

func (r route) connection(tr *trial, p patience, side place) object {
	fields := object{"urls": []string{tr.proxy.URL}, "index": side.index, "backoff": backoff(p)}
	if p.timeout > 0 {
		fields["timeout"] = p.timeout.String()
	}
	if r.concurrency > 0 {
		fields["concurrency"] = r.concurrency
	}
	return fields
}

func backoff(p patience) object {
	return object{"initial_interval": "5ms", "max_interval": "250ms", "max_elapsed_time": cmp.Or(p.retryFor, 5*time.Minute).String()}
}

func component(name string, fields, further object) object {
	maps.Copy(fields, further)
	return object{name: fields}
}

func describe(tr *trial, command rig.Command) string {
	if command.Args[0] == "run" {
		return rig.ReadFile(tr.t, command.Args[1])
	}
	return strings.Join(command.Args, " ")
}
