package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/sql"
)

const sqlHelp = `URL is the server, without an index. With - for the statement, it is read from stdin.
The server needs no SQL plugin: what its indices cannot decide exactly is done here.

  esferry sql http://localhost:9200 "SELECT id, total FROM orders WHERE status = 'paid' ORDER BY total DESC LIMIT 10"
  esferry sql http://localhost:9200 "SELECT COUNT(*) FROM logs-* WHERE MATCH(message, 'timeout')"
  esferry sql http://localhost:9200 "SELECT * FROM orders" --format csv > orders.csv`

const tableFormat = "table"

func sqlCommand(env *service.Environment) *cli.Command {
	return &cli.Command{
		Name:            "sql",
		Usage:           "Query indices with SQL",
		ArgsUsage:       `URL "SELECT ..."`,
		Description:     sqlHelp,
		HideHelpCommand: true,
		OnUsageError:    usageError,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "the output's format `NAME`: table, ndjson or csv", DefaultText: "table on a terminal, else ndjson"},
			&cli.BoolFlag{Name: "explain", Usage: "print the Query DSL and what is left to do here, instead of the rows", DisableDefaultText: true},
		}, source.flags()...),
		Action: func(c *cli.Context) error { return runSQL(c, env) },
	}
}

func runSQL(c *cli.Context, env *service.Environment) error {
	if c.NArg() != 2 {
		return errors.New(`sql takes a URL and one statement in quotes: see esferry sql --help`)
	}
	onTerminal, usual := term.IsTerminal(int(os.Stdout.Fd())), string(format.NDJSON)
	if onTerminal {
		usual = tableFormat
	}
	chosen, err := chooseFormat(c, usual, tableFormat, string(format.NDJSON), string(format.CSV))
	if err != nil {
		return err
	}
	address, err := cluster.ParseURL(c.Args().Get(0))
	if err != nil {
		return err
	}
	connection, err := source.connection(c, address)
	if err != nil {
		return err
	}
	text, err := readStatement(c.Args().Get(1))
	if err != nil {
		return err
	}
	statement, err := sql.Parse(text)
	if err != nil {
		return err
	}
	if c.Bool("explain") {
		return explain(c.Context, connection, statement)
	}
	output := section{"document_file": section{"path": format.Stdio, "format": chosen, "mode": "replace"}}
	if chosen == tableFormat {
		if output, err = registerTableOutput(env); err != nil {
			return err
		}
	}
	input := section{"elasticsearch": component(connection, section{"sql": text})}
	return runPipeline(env, section{"input": input, "output": output}, !onTerminal)
}

func chooseFormat(c *cli.Context, usual string, known ...string) (string, error) {
	chosen := cmp.Or(strings.ToLower(c.String("format")), usual)
	if !slices.Contains(known, chosen) {
		return "", fmt.Errorf("--format %s is not one of %s", chosen, strings.Join(known, ", "))
	}
	return chosen, nil
}

func readStatement(argument string) (string, error) {
	if argument != format.Stdio {
		return argument, nil
	}
	text, err := io.ReadAll(io.LimitReader(os.Stdin, sql.MaxLength+1))
	return string(text), err
}

func explain(ctx context.Context, connection section, statement *sql.Statement) error {
	client, err := dial(connection)
	if err != nil {
		return err
	}
	defer client.Close()
	plan, err := statement.Plan(ctx, client)
	if err != nil {
		return err
	}
	text, err := plan.Explain()
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
