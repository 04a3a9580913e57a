package format

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func readerOf(t testing.TB, paths ...string) *Reader {
	r, err := NewReader(paths, Auto)
	require.NoError(t, err)
	return r
}

func propertiesOf(t *testing.T, paths ...string) string { return lookAt(t, readerOf(t, paths...)) }

func lookAt(t *testing.T, r *Reader) string {
	properties, err := r.LookAhead()
	require.NoError(t, err)
	return strings.ReplaceAll(string(properties), textMapping, `"TEXT"`)
}

func TestLookAheadMapsEveryColumn(t *testing.T) {
	first := writeFile(t, "a.csv", "_id,zip,n,x,big,day,ok,u.name,none\na,10001,1,3,1,2024-01-31,true,x,\n")
	second := writeFile(t, "b.csv", "zip,x,big,day\n00501,2.5,99926275868403174266,1/31/2024 9:00\n")
	require.JSONEq(t, `{
		"zip":"TEXT", "n":{"type":"long","coerce":false}, "x":{"type":"double"}, "big":{"type":"keyword","meta":{"values":"integers"}},
		"day":{"type":"date"}, "ok":{"type":"boolean"}, "u":{"properties":{"name":"TEXT"}}, "none":"TEXT"
	}`, propertiesOf(t, first, second))
	require.Len(t, readPaths(Auto, first, second).records, 2)
}

func TestLookAheadMapsWhatTheServerWouldGuessWrongly(t *testing.T) {
	same := `{"title":1776,"u":{"rate":3},"when":"2024-01-31","n":1,"s":"x","list":[1],"shape":{}}` + "\n"
	last := `{"title":"Up","u.rate":2.5,"when":"","n":2,"s":null,"list":[2,0.5],"shape":1,"huge":1e300}`
	require.JSONEq(t, `{
		"title":"TEXT", "u":{"properties":{"rate":{"type":"double"}}}, "when":"TEXT", "list":{"type":"double"}, "huge":{"type":"double"}
	}`, propertiesOf(t, writeFile(t, "in.jsonl", strings.Repeat(same, 20_000)+"broken\n"+last)))
	require.Empty(t, propertiesOf(t, writeFile(t, "in.jsonl", same+same)))
}

// pipe returns the path of a pipe, and its other end.
func pipe(t *testing.T) (string, *os.File) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return fmt.Sprintf("/dev/fd/%d", r.Fd()), w
}

func send(t *testing.T, w *os.File, text string) {
	_, err := w.WriteString(text)
	require.NoError(t, err)
}

func TestLookAheadLosesNothingOfAPipe(t *testing.T) {
	path, w := pipe(t)
	send(t, w, "{\"a\":1}\n{\"a\":2.5}\n{\"a\":")
	r := readerOf(t, path)
	require.JSONEq(t, `{"a":{"type":"double"}}`, lookAt(t, r))
	send(t, w, "3}\n")
	require.NoError(t, w.Close())
	require.Equal(t, []string{`{"a":1}`, `{"a":2.5}`, `{"a":3}`}, readAll(r).bodies())
}

func TestTableFromAPipe(t *testing.T) {
	path, w := pipe(t)
	send(t, w, "a,b\n1,2\n01,3\n")
	require.NoError(t, w.Close())
	r := readerOf(t, path)
	require.JSONEq(t, `{"a":"TEXT","b":{"type":"long","coerce":false}}`, lookAt(t, r))
	require.Equal(t, []string{`{"a":"1","b":2}`, `{"a":"01","b":3}`}, readAll(r).bodies())
}

func TestPipeHandsOverWhatHasArrived(t *testing.T) {
	path, w := pipe(t)
	r, err := NewReader([]string{path}, Auto)
	require.NoError(t, err)
	defer r.Close()
	for _, step := range [][2]string{{"{}\n", "{}"}, {"{\"a\":1}\n{\n\"a\"", `{"a":1}`}, {":2\n}\n", `{"a":2}`}} {
		send(t, w, step[0])
		batch, err := r.Next()
		require.NoError(t, err)
		require.Equal(t, documents(step[1]), batch.Records)
	}
}
