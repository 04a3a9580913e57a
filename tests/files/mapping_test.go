package files_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/tests/rig"
)

// loadMapped loads a file into an index with the look-ahead's mapping, and
// returns a function that counts the matches of a query.
func loadMapped(t *testing.T, name, content string) func(query string) int64 {
	t.Parallel()
	server := rig.NewServer(t)
	path := rig.WriteFile(t, name, content)
	reader, err := format.NewReader([]string{path}, format.Auto)
	require.NoError(t, err)
	properties, err := reader.LookAhead()
	require.NoError(t, err)
	index := server.CreateIndex("mapped", `{"settings":{"number_of_replicas":0},"mappings":{"properties":`+string(properties)+`}}`)
	rig.Run(t, "copy", path, server.IndexURL(index)).Succeeded()
	return func(query string) int64 {
		return server.Must("POST", "/"+index+"/_count", `{"query":`+query+`}`).Get("count").Int()
	}
}

func TestServerTakesATableUnderItsMapping(t *testing.T) {
	count := loadMapped(t, "in.csv", `zip,city,n,big,when,No.,user.ok,code
10001,New York,3,1,2024-01-30,1,true,2024-01-30
00501,Holtsville,2.5,99926275868403174266,1/31/2024 3:04 pm,2,FALSE,x
,,1e300,,2024-02-29T01:02+01,,,
,,,,2024-02-29 01:02:03.123456789-0530,,,
,,,,2024-02-29T01:02Z,,,
`)
	require.EqualValues(t, 1, count(`{"term":{"zip.keyword":"00501"}}`))
	require.EqualValues(t, 1, count(`{"term":{"city.keyword":"New York"}}`))
	require.EqualValues(t, 1, count(`{"match":{"city":"york"}}`))
	require.EqualValues(t, 1, count(`{"range":{"n":{"gt":2.4,"lt":2.6}}}`))
	require.EqualValues(t, 1, count(`{"term":{"big":"99926275868403174266"}}`))
	require.EqualValues(t, 4, count(`{"range":{"when":{"gte":"2024-01-31T15:04:00"}}}`))
	require.EqualValues(t, 1, count(`{"term":{"user.ok":false}}`))
}

func TestServerTakesMixedJSONUnderItsMapping(t *testing.T) {
	count := loadMapped(t, "in.json", `[{"title":1776,"rate":3,"day":"2024-01-31","flag":true},{"title":"Up","rate":2.5,"day":"soon","flag":0}]`)
	require.EqualValues(t, 1, count(`{"term":{"title.keyword":"1776"}}`))
	require.EqualValues(t, 1, count(`{"range":{"rate":{"gt":2.4,"lt":2.6}}}`))
}
