package format

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATableTornAtAnyByteOfItsOwnWrite(t *testing.T) {
	t.Parallel()
	rows := documents(`{"k":"b\nc","n":12345}`, `{"k":"d"}`)
	for _, before := range []string{"", "k,n\na,1\n", "k,n\na,1"} {
		config := WriterConfig{Path: writeFile(t, "t.csv", before), Format: CSV, Mode: Append}
		killed, err := NewWriter(config)
		require.NoError(t, err)
		require.NoError(t, killed.Write(rows))
		notePath := writeNoteOf(config.Path).path
		whole, note := contentOf(t, config.Path), contentOf(t, notePath)
		killed.Close()

		for size := len(before); size < len(whole); size++ {
			require.NoError(t, os.WriteFile(config.Path, []byte(whole[:size]), 0o600))
			require.NoError(t, os.WriteFile(notePath, []byte(note), 0o600))
			writeRecords(t, config, rows)
			require.Equal(t, whole, contentOf(t, config.Path))
			require.Equal(t, whole[len(before):size], takeCut(t, config.Path))
			require.NoFileExists(t, notePath)
		}
	}
}
