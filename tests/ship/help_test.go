package ship_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func TestHelpSpeaksOfEsferry(t *testing.T) {
	t.Parallel()
	help := rig.Run(t, "--help").Succeeded().Stdout
	require.Contains(t, help, "esferry copy orders.jsonl")
	require.NotRegexp(t, "kafka|mundane|a esferry|__complete", help)
	require.Equal(t, help, rig.Run(t).Succeeded().Stdout)

	examples := regexp.MustCompile(`(?m)^ +esferry (create .*/.*)$`).FindAllStringSubmatch(rig.Run(t, "create", "--help").Stdout, -1)
	require.Len(t, examples, 2)
	for _, example := range examples {
		require.Contains(t, rig.Run(t, strings.Fields(example[1])...).Succeeded().Stdout, "elasticsearch:")
	}
}

func TestVersionIsThatOfTheBuild(t *testing.T) {
	t.Parallel()
	recorded, err := exec.Command("go", "version", "-m", rig.Binary(t)).Output()
	require.NoError(t, err)
	version := regexp.MustCompile(`\tmod\t\S+\t(\S+)`).FindSubmatch(recorded)[1]
	require.Contains(t, rig.Run(t, "--version").Succeeded().Stdout, "Version: "+string(version)+"\n")
}

func TestCompletionInBash(t *testing.T) {
	t.Parallel()
	path := t.TempDir()
	require.NoError(t, os.Symlink(rig.Binary(t), filepath.Join(path, "esferry")))
	for typed, want := range map[string]string{
		"ver":               "verify",
		"--v":               "--version",
		"copy a b --checkp": "--checkpoint",
		"run --env":         "--env-file",
		"copy ''":           "",
		"nothing --":        "",
	} {
		shell := exec.Command("bash", "-c", `eval "$(esferry completion bash)"
COMP_WORDS=(esferry `+typed+`); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _esferry; printf %s "${COMPREPLY[*]}"`)
		shell.Env = []string{"PATH=" + path}
		got, err := shell.CombinedOutput()
		require.NoError(t, err)
		require.Equal(t, want, string(got), typed)
	}
	rig.Run(t, "completion", "csh").Failed("bash, zsh and fish")
}
