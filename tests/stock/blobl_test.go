package stock_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

func blobl(mapping, lines string) rig.Command {
	return rig.Command{Args: []string{"blobl", mapping}, Stdin: strings.NewReader(lines)}
}

func TestBloblFailsAfterDroppingADocument(t *testing.T) {
	t.Parallel()
	const lines = `{"n":"x"}` + "\n" + `{"n":"2"}` + "\n"
	require.Equal(t, "2\n", blobl("this.n.number()", lines).Run(t).Failed("failed to execute map", "left out").Stdout)
	require.Equal(t, "0\n2\n", blobl("this.n.number().catch(0)", lines).Run(t).Succeeded().Stdout)
	blobl("this.n.", lines).Run(t).Failed("failed to parse mapping")
}

func TestBloblWritesAllOfItsLastResult(t *testing.T) {
	t.Parallel()
	printed := len(blobl(`"x".repeat(20000000)`, "{}\n").Run(t).Succeeded().Stdout)
	require.Equal(t, 20_000_001, printed)
}

func TestBloblFailsOnAClosedPipe(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	command := blobl("this", "{}\n")
	command.Stdout = writer
	command.Run(t).Failed("broken pipe")
}
