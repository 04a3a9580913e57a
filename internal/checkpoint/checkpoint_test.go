package checkpoint_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/esferry/esferry/internal/checkpoint"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type position struct {
	Offset uint64 `json:"offset"`
}

var orders = checkpoint.Identity{Source: map[string]string{"input": "test", "index": "orders"}, Target: "a/1"}

func newFile(t *testing.T) checkpoint.File {
	return checkpoint.File(filepath.Join(t.TempDir(), "job.checkpoint"))
}

func open(t *testing.T, file checkpoint.File, identity checkpoint.Identity) *checkpoint.Checkpoint[position] {
	t.Helper()
	c, err := checkpoint.Open[position](t.Context(), file, identity, func(err error) { t.Error(err) })
	require.NoError(t, err)
	return c
}

func content(file checkpoint.File) string {
	data, _ := os.ReadFile(string(file))
	return string(data)
}

func TestCloseSavesTheLastPositionExactly(t *testing.T) {
	file := newFile(t)
	first := open(t, file, orders)
	_, found := first.Start()
	assert.False(t, found)
	first.Move(position{1})
	first.Move(position{math.MaxUint64 - 1})
	require.NoError(t, first.Close(t.Context()))

	// Every later release must read this very text.
	assert.Equal(t, `{"version":1,"source":{"index":"orders","input":"test"},"target":"a/1","position":{"offset":18446744073709551614}}`+"\n", content(file))
	second := open(t, file, orders)
	start, found := second.Start()
	assert.True(t, found)
	assert.Equal(t, position{math.MaxUint64 - 1}, start)
	require.NoError(t, second.Close(t.Context()))
}

func TestSavesOnRequestAndWithinASecond(t *testing.T) {
	file := newFile(t)
	c := open(t, file, orders)
	c.Move(position{1})
	require.NoError(t, c.Save(t.Context()))
	assert.Contains(t, content(file), `"offset":1`)
	c.Move(position{2})
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, content(file), `"offset":2`) }, time.Second, 10*time.Millisecond)
	require.NoError(t, c.Close(t.Context()))
}

func TestRefusals(t *testing.T) {
	const source = `"source":{"index":"orders","input":"test"}`
	for stored, want := range map[string]string{
		``:                       "is corrupt (it is empty)",
		`{"version":1,"sour`:     "is corrupt",
		`{}`:                     "is corrupt",
		`{"name":"a user file"}`: "is corrupt",
		`{"version":1,` + source + `,"target":"a/1","position":null}`:                    "is corrupt",
		`{"version":1,` + source + `,"target":"a/1","position":{"offset":-1}}`:           "is corrupt",
		`{"version":1,` + source + `,"target":"a/1","position":{"line":1}}`:              "is corrupt",
		`{"version":1,` + source + `,"target":"a/1","position":{}} x`:                    "is corrupt",
		`{"version":2,"source":7}`:                                                       "upgrade esferry",
		`{"version":1,"source":{"input":"other","a":"b"},"position":{}}`:                 `its input is "other"`,
		`{"version":1,"source":{"input":"test","index":"users"},"position":{}}`:          `its index is "users", and this run has "orders"`,
		`{"version":1,"source":{"input":"test","index":"orders","q":"x"},"position":{}}`: `its q is "x"`,
		`{"version":1,` + source + `,"target":"a/2","position":{"offset":1}}`:            "another target",
	} {
		file := newFile(t)
		require.NoError(t, os.WriteFile(string(file), []byte(stored), 0o600))
		_, err := checkpoint.Open[position](t.Context(), file, orders, nil)
		var refused *checkpoint.RefusedError
		require.ErrorAs(t, err, &refused, stored)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, string(file))
		assert.ErrorContains(t, err, "delete the checkpoint")
		assert.Equal(t, stored, content(file), "a refused checkpoint is left as it is")
	}
}

func TestARunThatConfirmedNothingBindsNoLaterRun(t *testing.T) {
	file := newFile(t)
	mistyped := checkpoint.Identity{Source: map[string]string{"index": "ordres"}}
	require.NoError(t, open(t, file, mistyped).Close(t.Context()))
	require.NoError(t, open(t, file, orders).Close(t.Context()))
}

func TestAnUnwritablePlaceShowsAtTheStart(t *testing.T) {
	file := checkpoint.File(filepath.Join(t.TempDir(), "missing", "job.checkpoint"))
	_, err := checkpoint.Open[position](t.Context(), file, orders, nil)
	assert.ErrorContains(t, err, "checkpoint "+string(file)+" cannot be written")
}

func TestAFailedSaveIsReported(t *testing.T) {
	file := newFile(t)
	failed := make(chan error, 1)
	c, err := checkpoint.Open[position](t.Context(), file, orders, func(err error) { failed <- err })
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(filepath.Dir(string(file))))
	c.Move(position{1})
	assert.ErrorContains(t, <-failed, "cannot be written")
	assert.ErrorContains(t, c.Close(t.Context()), "cannot be written")
}

func TestNilKeepsNothing(t *testing.T) {
	var c *checkpoint.Checkpoint[position]
	c.Move(position{1})
	_, found := c.Start()
	assert.False(t, found)
	assert.NoError(t, c.Save(t.Context()))
	assert.NoError(t, c.Close(t.Context()))
}

func TestOnlyAProvenLossOfTheTargetSpoilsACheckpoint(t *testing.T) {
	file, watched := newFile(t), orders
	closeAfter := func(finding error) error {
		watched.CheckTarget = func(context.Context) error { return finding }
		return open(t, file, watched).Close(t.Context())
	}
	first := open(t, file, orders)
	first.Move(position{1})
	require.NoError(t, first.Close(t.Context()))

	require.ErrorContains(t, closeAfter(errors.New("no answer")), "no answer")
	require.ErrorContains(t, closeAfter(checkpoint.Void(errors.New("it was deleted"))), "it was deleted")
	_, err := checkpoint.Open[position](t.Context(), file, orders, nil)
	require.ErrorContains(t, err, "it was deleted")
}

func TestAHeldFileIsFreeAfterCloseAndAfterARefusal(t *testing.T) {
	path := string(newFile(t))
	hold := func(identity checkpoint.Identity) (*checkpoint.Checkpoint[position], error) {
		return checkpoint.Open[position](t.Context(), checkpoint.NewHeldFile(path), identity, func(err error) { t.Error(err) })
	}
	first, err := hold(orders)
	require.NoError(t, err)
	first.Move(position{1})
	_, err = hold(orders)
	require.ErrorContains(t, err, "in use")
	require.NoError(t, first.Close(t.Context()))

	_, err = hold(checkpoint.Identity{Source: orders.Source})
	require.ErrorContains(t, err, "another target")
	last, err := hold(orders)
	require.NoError(t, err)
	require.NoError(t, last.Close(t.Context()))
}
