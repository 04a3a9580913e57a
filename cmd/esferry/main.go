// Command esferry moves data into and out of Elasticsearch and OpenSearch.
package main

import (
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"

	"github.com/esferry/esferry/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
