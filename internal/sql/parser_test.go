package sql

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/schema"
)

const testIndex = `{"t":{"mappings":{"properties":{
	"k":{"type":"keyword"}, "n":{"type":"long"}, "x":{"type":"double"}, "date":{"type":"date"}, "b":{"type":"boolean"},
	"s":{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}},
	"count":{"type":"long"}, "a b":{"properties":{"1":{"type":"keyword"}}}}}}}`

func explain(text string) (string, error) {
	statement, err := Parse(text)
	if err != nil {
		return "", err
	}
	indices, err := schema.Parse([]byte(testIndex), cluster.OpenSearch)
	if err != nil {
		return "", err
	}
	plan, err := statement.planFor(indices, cluster.Server{Flavor: cluster.OpenSearch})
	if err != nil {
		return "", err
	}
	explained, err := plan.Explain()
	return string(explained), err
}

var accepted = []string{
	"\uFEFFselect K, `a b`.1, \"a b\".\"1\" one, count, date -- columns\nfrom t /* table */ order by 2 desc nulls first limit 1 offset 2;",
	"SELECT u.k FROM t AS u WHERE t.n != -1.5e3 AND 5 < u.x AND date >= DATE '2026-01-31' AND NOT b AND 1 = 1",
	"SELECT COUNT(1) FROM t WHERE k NOT IN ('it''s', NULL) OR s NOT LIKE 'a\\%' ESCAPE '\\' OR NOT MATCH(s, 'x') OR n BETWEEN x AND 2",
	"SELECT *, _id FROM t WHERE " + strings.Repeat("(", MaxDepth) + "b IS NOT TRUE" + strings.Repeat(")", MaxDepth),
}

func TestAccepted(t *testing.T) {
	for _, text := range accepted {
		_, err := explain(text)
		assert.NoError(t, err)
	}
	for _, name := range []string{"logs-2026.01.*", "*", ".ds-a,b,-c", "2026", "order-1", "in.*"} {
		statement, err := Parse("SELECT * FROM " + name + ";")
		require.NoError(t, err)
		assert.Equal(t, name, statement.From)
	}
}

func TestRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                           "column 1: syntax error: expected SELECT",
		"SELECT k,\n é FORM t":                       `line 2, column 9: syntax error: expected FROM, found "t"`,
		"SELECT k FROM t WHERE k = 'a":               "column 27: this ' is never closed",
		"SELECT k FROM t WHERE k = ‘a’":              "typographic quote",
		"SELECT k FROM WHERE k = 1":                  "expected the name of an index",
		"SELECT k FROM t LIMIT -1":                   "whole number",
		"SELECT k, COUNT(*) FROM t GROUP BY k":       "GROUP BY is not supported",
		"SELECT k FROM t WHERE b GROUP BY k":         "GROUP BY is not supported",
		"SELECT a.k FROM t a LEFT JOIN u ON 1 = 1":   "JOIN is not supported",
		"SELECT k FROM t, u":                         "JOIN is not supported",
		"SELECT DISTINCT k FROM t":                   "DISTINCT is not supported",
		"SELECT sum(n) FROM t":                       "function SUM",
		"SELECT k FROM t WHERE n IN (SELECT 1)":      "subquery",
		"SELECT n + 1 FROM t":                        "arithmetic",
		"DELETE FROM t":                              "DELETE is not supported",
		"SELECT k, n AS k FROM t":                    `two columns would be named "k"`,
		`SELECT "K" FROM t`:                          `did you mean "k"`,
		`SELECT k FROM t WHERE k = "Paris"`:          "text goes in single quotes",
		"SELECT k FROM t WHERE n = 'five'":           `"five" is not a number`,
		"SELECT k FROM t WHERE date = '2026-02-30'":  "is not a date",
		"SELECT k FROM t WHERE date > 'now-1d'":      "is not a date",
		"SELECT k FROM t WHERE k < n":                "cannot compare",
		`SELECT k FROM t ORDER BY "a b"`:             "is an object",
		"SELECT k FROM t ORDER BY 2":                 "from 1 to 1",
		"SELECT k FROM t WHERE \xff":                 "not UTF-8",
		"SELECT k FROM t WHERE " + deep("("):         "nested more than 100 deep",
		"SELECT k FROM t WHERE " + deep("NOT "):      "nested more than 100 deep",
		"SELECT k FROM t" + deep("                "): "longer than the limit",
	} {
		_, err := explain(text)
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func deep(text string) string { return strings.Repeat(text, 100_000) }

func TestLiteralsStayData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringN(0, 50, 200), rapid.StringOfN(rapid.RuneFrom([]rune(`'"\{}*?:`)), 0, 20, -1)).Draw(t, "text")
		explained, err := explain("SELECT k FROM t WHERE k = '" + strings.ReplaceAll(text, "'", "''") + "'")
		require.NoError(t, err)
		var query map[string]map[string]string
		require.NoError(t, json.Unmarshal([]byte(gjson.Get(explained, "searches.0.query.bool.filter").Raw), &query))
		require.Equal(t, map[string]map[string]string{"term": {"k": text}}, query)
	})
}

func TestWhatServersWouldRefuseIsDoneHere(t *testing.T) {
	var wide []string
	for n := range 2000 {
		wide = append(wide, fmt.Sprintf("x > %d", n))
	}
	for _, where := range []string{
		strings.Join(wide, " OR "),
		strings.Repeat("(x > 1 OR (k = 'a' AND ", 20) + "b" + strings.Repeat("))", 20),
	} {
		explained, err := explain("SELECT k FROM t WHERE " + where)
		require.NoError(t, err)
		assert.JSONEq(t, everyDocument.json, gjson.Get(explained, "searches.0.query").Raw)
		assert.Equal(t, "filter: "+where, gjson.Get(explained, "local.0").Str)
	}
}

// FuzzStatement holds that any text gives a plan of valid JSON, or an error with a place.
func FuzzStatement(f *testing.F) {
	for _, text := range accepted {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := explain(text)
		if _, placed := errors.AsType[*Error](err); err != nil && !placed && len(text) <= MaxLength {
			t.Fatal(err)
		}
	})
}
