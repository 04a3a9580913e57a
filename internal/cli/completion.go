package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// Each script passes the words before the cursor and the one under it to
// `esferry __complete`, and completes file names if that prints nothing.
var completionScripts = map[string]string{
	"bash": `_esferry() {
  COMPREPLY=($(esferry __complete "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _esferry esferry`,
	"zsh": `_esferry() {
  local -a found=($(esferry __complete "${(@)words[2,CURRENT]}"))
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _esferry esferry`,
	"fish": `complete -c esferry -a '(esferry __complete (commandline -opc)[2..] (commandline -ct))'`,
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "Print the script that completes commands and flags in a shell",
		ArgsUsage: "bash|zsh|fish",
		Description: `Put your shell's line into its start-up file; for zsh, after compinit.

  eval "$(esferry completion bash)"
  eval "$(esferry completion zsh)"
  esferry completion fish | source`,
		Action: func(c *cli.Context) error {
			script, known := completionScripts[c.Args().First()]
			if !known || c.NArg() > 1 {
				return errors.New("completion takes one of bash, zsh and fish")
			}
			_, err := fmt.Println(script)
			return err
		},
	}
}

func completeCommand() *cli.Command {
	return &cli.Command{Name: "__complete", Hidden: true, SkipFlagParsing: true, HideHelp: true, Action: func(c *cli.Context) error {
		for _, word := range candidates(c.App, c.Args().Slice()) {
			if strings.HasPrefix(word, c.Args().Get(c.NArg()-1)) {
				fmt.Println(word)
			}
		}
		return nil
	}}
}

func candidates(app *cli.App, words []string) (found []string) {
	if len(words) <= 1 {
		for _, command := range app.VisibleCommands() {
			found = append(found, command.Name)
		}
		return append(found, "--help", "--version")
	}
	if command := app.Command(words[0]); command != nil && strings.HasPrefix(words[len(words)-1], "-") {
		for _, flag := range command.VisibleFlags() {
			found = append(found, "--"+flag.Names()[0])
		}
	}
	return found
}
