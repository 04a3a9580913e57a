// Command embed is a Benthos build of your own, with esferry's components in it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"

	// The host's components. Any other bundle goes here, such as one for Kafka.
	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	"github.com/esferry/esferry/plugins"
)

func main() {
	code, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run() (code int, err error) {
	env := service.NewEnvironment()
	if err := plugins.Register(env); err != nil {
		return 1, err
	}
	var resources *service.Resources
	code, err = service.RunCLIToCode(context.Background(),
		service.CLIOptSetEnvironment(env),
		service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error {
			resources = conf.Resources()
			return nil
		}),
	)
	if err == nil && resources != nil {
		err = plugins.Outcome(resources) // Benthos exits 0 whatever a plugin has met
	}
	return code, err
}
