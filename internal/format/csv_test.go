package format

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/esferry/esferry/internal/rawjson"
)

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	const clean = "zip,name,price,day\n00501,Zoë,1234.5,2024-01-31\n10001,\"a, b\",-3,2024-02-03\n"
	want := []string{
		`{"zip":"00501","name":"Zoë","price":1234.5,"day":"2024-01-31"}`,
		`{"zip":"10001","name":"a, b","price":-3,"day":"2024-02-03"}`,
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM and CRLF":     utf8BOM + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 with tabs": utf16(t, unicode.LittleEndian, "zip\tname\tprice\tday\r\n00501\tZoë\t1234.5\t1/31/2024\r\n10001\ta, b\t-3\t2/3/2024"),
		"UTF-16 BE":        utf16(t, unicode.BigEndian, clean),
		"semicolons":       "zip;name;price;day\n00501;Zoë;1.234,5;31.01.2024\n10001;a, b;-3;03.02.2024\n",
		"sep line":         "sep=|\nzip|name|price|day\n00501|Zoë|1\u00a0234,5|31 Jan 2024\n10001|a, b|−3|Feb 3, 2024\n",
		"blank rows":       "\n" + strings.ReplaceAll(clean, "\n", "\n,,,\n  \n"),
		"title":            "Prices\n" + clean,
		"padded title":     "\"Prices, 2024\",,,\n,,,\n" + clean,
		"details":          "Exported,2024-03-01\nBy,me\n\n" + clean,
		"group row":        "Place,,Sale,\n" + clean,
		"last separator":   strings.ReplaceAll(clean, "\n", ",\n"),
		"spaces":           "zip , name, price, day\n00501, Zoë , \"1,234.5\", 2024/01/31\n10001, \"a, b\" , -3, 2024/02/03\n",
		"all quoted":       `"zip","name","price","day"` + "\n" + `"00501","Zoë","1234.5","2024-01-31"` + "\n" + `"10001","a, b","-3","2024-02-03"`,
	} {
		for _, file := range []string{"in.CSV", "in.json"} {
			got := readText(t, file, text)
			require.NoError(t, got.err, name)
			require.Equal(t, want, got.bodies(), name)
		}
	}
}

// readColumn returns the JSON values of one column, and what was said about them.
func readColumn(t *testing.T, separator string, cells ...string) (values, problems string) {
	got := readText(t, "in.csv", "k"+separator+"v\nx"+separator+strings.Join(cells, "\nx"+separator))
	var list []string
	for _, r := range got.records {
		list = append(list, string(rawjson.Member(r.Body, "v")))
	}
	return strings.Join(list, " "), got.problems()
}

func TestTypesAreDecidedForEachColumn(t *testing.T) {
	for _, c := range []struct{ separator, cells, want, problem string }{
		{",", "3|2.5||41.0|.5|1E+5", "3 2.5 null 41.0 0.5 1E+5", ""},
		{",", "10001|00501", `"10001" "00501"`, ""},
		{",", "+4917|+4930", `"+4917" "+4930"`, ""},
		{",", "99926275868403174266|-1", "99926275868403174266 -1", ""},
		{",", "TRUE|false", "true false", ""},
		{",", "1.234|2", "1.234 2", ""},
		{",", `"7"|"true"`, `"7" "true"`, ""},
		{",", `'=1+1|''@a|'tis|'-5`, `"=1+1" "'@a" "'tis" "-5"`, ""},
		{",", `1|"[2,3]"`, `1 [2,3]`, ""},
		{",", `see|[1]|"[""a""]"`, `"see" "[1]" ["a"]`, ""},
		{",", "2024-01-31 10:30:00|1/31/2024 3:04 pm|2024-02-29T01:02:03.5+01:00", `"2024-01-31T10:30:00" "2024-01-31T15:04" "2024-02-29T01:02:03.5+01:00"`, ""},
		{",", "1.2.3|10.0.0.1", `"1.2.3" "10.0.0.1"`, ""},
		{";", "1,234|2", "1.234 2", ""},
		{";", "1.234|2,5", "1234 2.5", ""},
		{";", "1.5|2", "1.5 2", ""},
		{"\t", "1,5|2", "1.5 2", ""},
		{",", "1|2|12E345", `"1" "2" "12E345"`, `line 4: column "v" is kept as text, because "12E345" is not a number`},
		{",", "2023-02-28|2023-03-01|2023-02-29", `"2023-02-28" "2023-03-01" "2023-02-29"`, `"2023-02-29" is not a date`},
		{",", "3.5 kg|4 kg", `"3.5 kg" "4 kg"`, "has a unit"},
		{",", "(7.5)|(2)", `"(7.5)" "(2)"`, "accountant's sign"},
		{",", "7.5-|2-", `"7.5-" "2-"`, "accountant's sign"},
		{",", "12 Main St|1 Elm Rd", `"12 Main St" "1 Elm Rd"`, ""},
		{",", "$5|$6", `"$5" "$6"`, "has a unit"},
		{",", `1|"1,234"`, `"1" "1,234"`, `line 3: column "v" is kept as text, because "1,234" is ambiguous`},
		{",", `"1,2"|"3,4"`, `"1,2" "3,4"`, "is ambiguous"},
		{";", "1.234|2", `"1.234" "2"`, "is ambiguous"},
		{",", "01/01/2024|01/02/2024", `"01/01/2024" "01/02/2024"`, `line 3: column "v" is kept as text, because "01/02/2024" is ambiguous`},
	} {
		values, problems := readColumn(t, c.separator, strings.Split(c.cells, "|")...)
		require.Equal(t, c.want, values)
		require.Contains(t, problems, c.problem, c.cells)
		require.Equal(t, c.problem == "", problems == "", problems)
	}
}

func TestListsAndAddressesAreNoThousands(t *testing.T) {
	for cells, want := range map[string]string{
		"9.99|101,102|205,310,422":            "",
		"9.99|7|101,102":                      "",
		"1,5|192.168.100.200|172.116.254.101": "",
		"1,5|10.100.200.123|192.168.001.001":  "",
		"9.99|101,102|1,234":                  "101102 1234",
		"9.99|101,102|250,000":                "101102 250000",
		"9.99|112,345.500|7":                  "112345.500 7",
		"9.99|101,102|0.5":                    "101102 0.5",
		"1,5|101.102|1.234,5":                 "101102 1234.5",
		"1,5|1.000.000.000|7":                 "1000000000 7",
	} {
		c := strings.Split(cells, "|")
		got := readText(t, "in.csv", "v;price\n"+c[1]+";"+c[0]+"\n"+c[2]+";"+c[0])
		if want == "" {
			want = `"` + c[1] + `" "` + c[2] + `"`
			require.Contains(t, got.problems(), "a list or an address", cells)
		}
		require.Equal(t, want, string(rawjson.Member(got.records[0].Body, "v"))+" "+string(rawjson.Member(got.records[1].Body, "v")))
	}
}

func TestOneColumnIsNotTakenForATitle(t *testing.T) {
	for _, text := range []string{
		"full name\nSmith, John\nDoe, Jane\n", "name\nSmith, 42\nDoe, 37\n", "genres\nCrime|Drama\nWar|Drama\n", "name\nCher\nSmith, J\nDoe, J\nRoe, J\n",
	} {
		got := readText(t, "in.csv", text)
		require.Empty(t, got.records, text)
		require.ErrorContains(t, got.err, "below the header of one column")
	}
	for _, text := range []string{"Staff\na,b\nx,y\n", "Staff\na;b\nx;y\n", "Staff\n\na,b\nx,y\n", "Staff,\na,b\nx,y\n", "By: me\na,b\nx,y\n", "# Staff\na,b\nx,y\n", "Staff\na\tb\nx\ty\n", "Staff\na,b\n\"x\",y\n"} {
		require.Equal(t, []string{`{"a":"x","b":"y"}`}, readText(t, "in.csv", text).bodies(), text)
	}
}

func TestARowOfMissingValuesIsNoRowOfUnits(t *testing.T) {
	got := readText(t, "in.csv", "x,y\nNA,NA\n1,3\n2,4\n")
	require.Len(t, got.records, 3)
	require.NoError(t, got.records[0].Err)
}

func TestUnitsAndTotalsSpoilNoColumn(t *testing.T) {
	rows := strings.Repeat("1;x;2,5\n", 2*trialCells)
	got := readText(t, "in.csv", "id;name;area\n-;;m2\n"+rows+"Total;;500\n")
	require.Equal(t, []string{"!-;;m2", `{"id":1,"name":"x","area":2.5}`, "!Total;;500"}, slices.Compact(got.bodies()))
	require.Contains(t, got.problems(), `line 2: this looks like a row of units, and "-" would make text of the column "id"`)
	require.Contains(t, got.problems(), "line 203: this looks like a row of totals")

	for text, want := range map[string]string{
		"name,n\nx,1\nTotal,1\n":    "line 3: this looks like a row of totals",
		"name,n\nx,n/a\ny,1\n":      `line 2: column "n" is kept as text`,
		"a,b\n00501,A12\n10001,7\n": `"A12" is not a number`,
	} {
		got := readText(t, "in.csv", text)
		require.NoError(t, errors.Join(got.records[0].Err, got.records[1].Err))
		require.Contains(t, got.problems(), want)
	}
}

func TestLateCellDecidesItsColumn(t *testing.T) {
	got := readText(t, "in.csv", "a,b\n"+strings.Repeat("10001,3\n", 300_000)+"00501,2.5\n")
	require.Len(t, got.records, 300_001)
	require.Equal(t, `{"a":"10001","b":3}`, string(got.records[0].Body))
	require.Equal(t, `{"a":"00501","b":2.5}`, string(got.records[300_000].Body))
}

func TestHeaders(t *testing.T) {
	for text, want := range map[string]string{
		",a\n0,1\n":                        `{"column_1":0,"a":1}`,
		"a.x,b,a.y.z,No. 1\n1,2,3,4\n":     `{"a":{"x":1,"y":{"z":3}},"b":2,"No. 1":4}`,
		"a,b\n1,\"x\n\ty\n\ty\n\ty\"\n":    `{"a":1,"b":"x\n\ty\n\ty\n\ty"}`,
		"a,a.b\n,1\n":                      `{"a":null,"a.b":1}`,
		"'@timestamp\nx\n":                 `{"@timestamp":"x"}`,
		"[id],name\n1,x\n":                 `{"[id]":1,"name":"x"}`,
		"Sales\n\ncountry,2023\nChad,1\n":  `{"country":"Chad","2023":1}`,
		"name;price, EUR\n5\" disk;1,5\n":  `{"name":"5\" disk","price, EUR":1.5}`,
		"a,b\n\"two\r\nlines\",\"\"\"\"\n": `{"a":"two\r\nlines","b":"\""}`,
	} {
		require.Equal(t, []string{want}, readText(t, "in.csv", text).bodies())
	}
}

func TestNamesInAnIndex(t *testing.T) {
	r, err := NewReader([]string{writeFile(t, "in.csv", `No.,No,U.S.,...,a.b,p,p.1,p.1.x,_id,_source,_type,o,o.k,`+"\n"+`,,,,,,,,,,,{},,x`)}, Auto)
	require.NoError(t, err)
	tables, err := r.Tables()
	require.NoError(t, err)
	require.Equal(t, strings.Fields("No_ No U_S _ a.b p p_1 p_1_x _id _source_ _type o o.k column_14"), tables[0].Fields)
}

func TestGuessForAnIndexSeesEveryFileAndSkipsNoDocument(t *testing.T) {
	r, err := NewReader([]string{writeFile(t, "a.csv", "n,s\n1,x\n"), writeFile(t, "b.jsonl", `{"n":2.5}`)}, Auto)
	require.NoError(t, err)
	defer r.Close()
	r.Index = func(guess func() (json.RawMessage, error)) (WantsText, error) {
		properties, err := guess()
		require.Contains(t, string(properties), `"n":{"type":"double"}`)
		return func(string, string) bool { return false }, err
	}
	_, _, err = r.Resume("", nil)
	require.NoError(t, err)
	for _, want := range []string{`{"n":1,"s":"x"}`, `{"n":2.5}`} {
		batch, err := r.Next()
		require.NoError(t, err)
		require.Equal(t, []string{want}, outcome{records: batch.Records}.bodies())
	}
}

func TestBadRowsNameTheirLine(t *testing.T) {
	got := readText(t, "in.csv", "a,b\n\"x\ny\",1\nshort\nlong,x,3\ncaf\xe9,4\n\"stray,5\n\"z\",6\n\"open,7\nlast,8\n")
	require.Equal(t, []string{`{"a":"x\ny","b":1}`, "!short", "!long,x,3", "!caf\xe9,4", `!"stray,5`, `{"a":"z","b":6}`}, got.bodies())
	for _, want := range []string{
		"in.csv, line 4: ragged row: the number of cells is 1, and the header's is 2", "line 5: ragged row", "line 6: the text is not UTF-8",
		"line 7: text follows a closing quote", "line 9: a quote is never closed",
	} {
		require.Contains(t, got.problems(), want)
	}

	for text, want := range map[string]string{
		"\na,b,a\n1,2,3\n":                         `line 2: duplicate header "a", in columns 1 and 3`,
		"caf\xe9,b\n1,2\n":                         "line 1: the text is not UTF-8",
		"a,b\n1,2,3\n4,5,6\n":                      "line 2: ragged row",
		"price\n1,5\n2,5\n":                        "line 2: ragged row",
		"1,Ann\n2,Bob\n":                           "line 1: this is taken for the header, though",
		"\"a,b\n1,2\n":                             "line 1: a quote is never closed",
		strings.Repeat("c,", MaxColumns) + "c\n":   "line 1: the row is over the limit of 16384 columns",
		strings.Repeat("c,", 100*MaxColumns) + "c": "line 1: the row is over the limit of 16384 columns",
	} {
		require.Contains(t, readText(t, "in.csv", text).problems(), want)
	}
}

func export(t *testing.T, config WriterConfig, batches ...[]Record) (string, error) {
	if config.Format = CSV; config.Path == "" {
		config.Path = filepath.Join(t.TempDir(), "out.csv")
	}
	errs := writeRecords(t, config, batches...)
	return contentOf(t, config.Path), errors.Join(errs...)
}

func TestExportKeepsTextFromBeingRun(t *testing.T) {
	text, err := export(t, WriterConfig{}, documents(`{"=a":"=1+1","b":-5,"c":"-5","d":"@x","e":"\tx","f":"'+x","g":"a;=1","h":"7"}`))
	require.NoError(t, err)
	require.Equal(t, "'=a,b,c,d,e,f,g,h\n'=1+1,-5,'-5,'@x,\"'\tx\",''+x,\"a;=1\",\"7\"\n", text)
}

func TestExportDropsNoField(t *testing.T) {
	first, later := documents(`{"a":1,"u":null}`), documents(`{"u":{"n":"x"},"items":[{"s":1},{"s":2}]}`)
	announce := func() []string { return []string{"u.n", "a", "items.s"} }
	for _, c := range []struct {
		config        WriterConfig
		want, problem string
	}{
		{WriterConfig{Mode: Replace}, "a,u.n,items\n1,,\n,x,\"[{\"\"s\"\":1},{\"\"s\"\":2}]\"\n", ""},
		{WriterConfig{Mode: Create, Announced: announce}, "u.n,a,items.s\n,1,\nx,,\"[1,2]\"\n", ""},
		{WriterConfig{Mode: Create, Announced: announce, Columns: []string{"u", "a"}}, "u,a\n,1\n\"{\"\"n\"\":\"\"x\"\"}\",\n", ""},
		{WriterConfig{Mode: Create}, "a,u\n1,\n", `the field "items" has no column`},
		{WriterConfig{Mode: Append, Path: writeFile(t, "old.csv", "items;u.n;a\n;;0")}, "items;u.n;a\n;;0\n;;1\n\"[{\"\"s\"\":1},{\"\"s\"\":2}]\";x;\n", ""},
	} {
		text, err := export(t, c.config, first, later)
		require.Equal(t, c.want, text)
		if c.problem == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.problem)
		}
	}
	text, err := export(t, WriterConfig{Path: filepath.Join(t.TempDir(), "out.tsv"), Announced: announce})
	require.NoError(t, err)
	require.Equal(t, "u.n\ta\titems.s\n", text)
}

func TestExportLoadsBackTheSame(t *testing.T) {
	dir := t.TempDir()
	text := rapid.OneOf(
		rapid.StringOfN(rapid.RuneFrom([]rune("a0 ;|,\t\r\n\"'=-é")), 1, 6, -1).Filter(func(s string) bool { return !strings.Contains(s, "0,0") }),
		rapid.SampledFrom([]string{"12", "00501", "TRUE", "1.50", "2024-01-31", "sep=;"}),
	)
	types := []*rapid.Generator[any]{
		text.AsAny(),
		rapid.SampledFrom([]string{"2024-01-31 10:30:00", "31/01/2024"}).AsAny(),
		rapid.Bool().AsAny(),
		rapid.Int64().AsAny(),
		rapid.Float64().AsAny(),
		rapid.OneOf(text.AsAny(), rapid.SliceOfN(text, 0, 2).AsAny()),
		rapid.SliceOfN(anyObject(1), 1, 2).AsAny(),
	}
	rapid.Check(t, func(t *rapid.T) {
		columns := rapid.SliceOfN(rapid.SampledFrom(types), 3, 3).Draw(t, "types")
		var want []string
		for i := range rapid.IntRange(1, 5).Draw(t, "rows") {
			var values [3]any
			for c := range values {
				values[c] = rapid.OneOf(columns[c], rapid.Just[any](nil)).Draw(t, "value")
			}
			want = append(want, string(marshal(t, map[string]any{"@a": values[0], "b": map[string]any{"x": values[1], "y;z": values[2]}, "n": i})))
		}
		path := filepath.Join(dir, rapid.SampledFrom([]string{"out.csv", "out.tsv"}).Draw(t, "name"))
		require.NoError(t, errors.Join(writeRecords(t, WriterConfig{Path: path, Format: CSV}, documents(want...))...))

		standard := csv.NewReader(strings.NewReader(contentOf(t, path)))
		if filepath.Ext(path) == ".tsv" {
			standard.Comma = '\t'
		}
		rows, err := standard.ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, len(want)+1)

		got := readPaths(Auto, path)
		require.NoError(t, got.err)
		require.Len(t, got.records, len(want))
		for i, body := range got.bodies() {
			require.JSONEq(t, want[i], body, contentOf(t, path))
		}
	})
}

func TestRowWithoutValuesSurvives(t *testing.T) {
	for _, want := range [][]string{{`{"a":null}`, `{"a":"x;y"}`}, {`{"a":null,"b":null}`, `{"a":1,"b":2}`}} {
		path := filepath.Join(t.TempDir(), "out.csv")
		writeRecords(t, WriterConfig{Path: path, Format: CSV}, documents(want...))
		require.Equal(t, want, readPaths(Auto, path).bodies())
	}
}
