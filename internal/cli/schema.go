package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/schema"
)

const schemaHelp = `INDEX is an index, alias, data stream or pattern, or several with commas between.

  esferry schema http://localhost:9200/orders
  esferry schema 'http://localhost:9200/logs-*' --format jsonschema`

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name:            "schema",
		Usage:           "Print the columns of an index, with their types",
		ArgsUsage:       "URL/INDEX",
		Description:     schemaHelp,
		HideHelpCommand: true,
		OnUsageError:    usageError,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "the output's format `NAME`: table or jsonschema", DefaultText: tableFormat},
		}, source.flags()...),
		Action: runSchema,
	}
}

func runSchema(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New("schema takes one URL/INDEX: see esferry schema --help")
	}
	chosen, err := chooseFormat(c, tableFormat, tableFormat, "jsonschema")
	if err != nil {
		return err
	}
	from, err := source.indexEndpoint(c, c.Args().First())
	if err != nil {
		return err
	}
	if from.index == "" {
		return errors.New("the URL names no index: end it with /INDEX")
	}
	client, err := dial(from.connection)
	if err != nil {
		return err
	}
	defer client.Close()
	indices, err := schema.Fetch(c.Context, client, from.index)
	if err != nil {
		return err
	}
	if chosen == tableFormat {
		return printColumns(indices)
	}
	text, err := indices.JSONSchema(from.index)
	if err == nil {
		_, err = fmt.Printf("%s\n", text)
	}
	return err
}

func printColumns(indices *schema.Schema) error {
	var rows [][]string
	for _, name := range indices.Names() {
		column, _ := indices.Column(name)
		rows = append(rows, []string{name, strings.Join(column.Types(), ", "), column.Notes()})
	}
	return format.WriteAligned(os.Stdout, []string{"column", "type", "notes"}, rows)
}
