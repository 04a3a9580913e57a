package cli

import (
	"io"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"
)

const overview = `copy, verify, sql and schema take their settings as flags. run takes a pipeline in YAML.
The exit code is 0 only if the job is complete. The manual is at ` + homepage + `

  esferry copy orders.jsonl http://localhost:9200/orders --id order_id
  esferry copy http://localhost:9200/orders orders.jsonl.zst
  esferry copy https://old:9200/orders https://new:9200/orders --checkpoint orders.checkpoint
  esferry verify https://old:9200/orders https://new:9200/orders
  esferry sql http://localhost:9200 "SELECT status, total FROM orders WHERE total > 100"
  esferry run pipeline.yaml`

const homepage = "https://github.com/esferry/esferry"

// benthosWording turns the help of Benthos's commands into that of ours.
var benthosWording = strings.NewReplacer(
	"stdin/bloblang,awk/nats", "--small document_file//elasticsearch",
	"file,http_server/protobuf/http_client", "elasticsearch/mapping/redis",
	"Run esferry in normal mode against a specified config file", "Run a pipeline",
	"Run esferry in streams mode", "Run several pipelines in one process",
	"Execute a esferry mapping", "Execute a Bloblang mapping",
	"Interact and generate esferry templates", "Check config templates",
	" a esferry", " an esferry",
)

// printHelp stands in for cli.HelpPrinter, the only place where the app that Benthos builds can be changed.
func printHelp(out io.Writer, template string, subject any) {
	if app, ok := subject.(*cli.App); ok {
		app.Usage, app.Description = "Move data into and out of Elasticsearch and OpenSearch", overview
	}
	var text strings.Builder
	cli.HelpPrinterCustom(&text, template, subject, nil)
	_, _ = benthosWording.WriteString(out, text.String())
}

// buildVersion is what the go command recorded: the module's version, and the
// time of its commit if it was built in a checkout.
func buildVersion() (version, date string) {
	version, date = "unknown", "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
		for _, setting := range info.Settings {
			if setting.Key == "vcs.time" {
				date = setting.Value
			}
		}
	}
	return version, date
}
