package sql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/esferry/esferry/internal/scan"
	"github.com/esferry/esferry/internal/schema"
)

// A string past ignore_above is hidden if it stands in an array beside a short
// one, and the server does not list it in _ignored: ["a", "!!!…"] is then
// indexed exactly as "a" is. Only the source tells. So a statement that depends
// on it first has the server look, and is then planned for the documents found.

const (
	mostHiders = 1000             // that a query lists by id
	lookTime   = 30 * time.Second // for a search that cannot be paged
)

// hiding is what a plan assumes of hidden strings.
type hiding struct {
	listed bool  // the server lists long strings in _ignored
	in     query // the documents that may hide one
}

func (h hiding) affects(v view) bool {
	return v.Path != "" && v.IgnoreAbove != schema.NoLimit && (!h.listed || v.Nested != "")
}

// orHidden widens what the index knows of a test by the hidden strings that may pass it.
func (c *column) orHidden(known bounds, mayPass func(view) query) bounds {
	hidden := c.ask(schema.Text, func(v view) bounds {
		if !c.hiding.affects(v) {
			return exactly(noDocument)
		}
		return bounds{noDocument, mayPass(v)}
	})
	return bounds{known.sure, anyOf(known.maybe, allOf(c.hiding.in, hidden.maybe))}
}

var asciiRun = regexp.MustCompile(`[0-9A-Za-z]+`)

// wordsLike matches at least the documents with a string that fits p. The
// standard analyzer keeps a run of ASCII letters and digits in one word, unless
// it cuts that word for being over 255 UTF-16 units long.
func (v view) wordsLike(p likePattern) query {
	if !v.words.StandardWords || len(p.wildcard) > longestTerm {
		return everyDocument
	}
	const mostRuns = 6
	var parts []query
	cutWord := leaf("wildcard", v.words.Path, quote(strings.Repeat("?", 127)+"*"))
	for _, at := range asciiRun.FindAllStringIndex(p.wildcard, mostRuns) {
		run := strings.ToLower(p.wildcard[at[0]:at[1]])
		if startsWord := at[0] == 0 || strings.ContainsRune(" /-", rune(p.wildcard[at[0]-1])); startsWord {
			parts = append(parts, leaf("prefix", v.words.Path, quote(run)))
		} else {
			parts = append(parts, anyOf(leaf("wildcard", v.words.Path, quote("*"+run+"*")), cutWord))
		}
	}
	return allOf(parts...)
}

// hidesScript scores 1 where a field has several values, one of which may be too long.
// A number counts as such, since its spelling is not known here.
var hidesScript = strings.Join(strings.Fields(`
	void collect(def value, String path, List found) {
		if (value instanceof List) {
			for (def element : value) { collect(element, path, found); }
		} else if (value instanceof Map) {
			for (def member : value.entrySet()) {
				String step = member.getKey() + '.';
				if (path.startsWith(step)) { collect(member.getValue(), path.substring(step.length()), found); }
			}
		} else if (value != null && path.isEmpty()) {
			found.add(value);
		}
	}
	for (def field : params.fields) {
		List found = [];
		collect(params._source, field.path + '.', found);
		for (def value : found) {
			if (found.size() > 1 && !(value instanceof String && value.length() <= field.limit)) { return 1; }
		}
	}
	return 0;`), " ")

// hidersAgainst matches the documents that would make the hopeful plan wrong.
// p is the same statement, planned for hidden strings in any document.
func (p *Plan) hidersAgainst(hopeful *Plan) query {
	var suspects query
	switch {
	case len(p.order.pushed) != len(hopeful.order.pushed):
		suspects = p.where.maybe
	case p.where != hopeful.where:
		suspects = p.doubtful()
	default:
		return noDocument
	}
	var columns []*column
	if p.filter != nil {
		columns = slices.Clone(p.filter.reads)
	}
	for _, k := range p.order.keys {
		columns = append(columns, k.column)
	}
	var fields []string
	for _, c := range columns {
		for _, d := range c.readers {
			if c.hiding.affects(d.view) {
				fields = append(fields, fmt.Sprintf(`{"path":%s,"limit":%d}`, quote(d.Source), d.view.IgnoreAbove))
			}
		}
	}
	if len(fields) == 0 || suspects == noDocument {
		return noDocument
	}
	slices.Sort(fields)
	// No other kind of script in a query is given the source.
	script := `{"source":` + quote(hidesScript) + `,"params":{"fields":` + list(slices.Compact(fields)) + `}}`
	return query{json: `{"script_score":{"query":{"bool":{"filter":` + suspects.json + `}},"min_score":1,"script":` + script + `}}`}
}

func (p *Plan) hiderSearch(base scan.Options) scan.Options {
	return onlyIDs(p.search(base, p.hiders))
}

// allowForHidden replaces the plan if some documents hide a string, or if that cannot be ruled out.
func (x *execution) allowForHidden(ctx context.Context) error {
	if x.hiders == noDocument {
		return nil
	}
	if x.wanted() != noLimit && len(x.order.keys) == 0 { // any rows will do
		n, err := x.countOnServer(ctx, x.wary.where.sure)
		if err != nil {
			return err
		}
		if n >= x.wanted() {
			certain := *x.Plan
			certain.where, certain.filter = exactly(x.wary.where.sure), nil
			x.Plan = &certain
			return nil
		}
	}
	hiders, err := x.findHiders(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		x.Plan = x.wary
		if x.base.Warn != nil {
			x.base.Warn(fmt.Sprintf("More rows are fetched, as the server could not look for strings past ignore_above in arrays: %v", err))
		}
		return nil
	case hiders != noDocument:
		x.Plan, err = x.statement.planAssuming(x.schema, hiding{x.hiding.listed, hiders})
	}
	return err
}

func (x *execution) findHiders(ctx context.Context) (query, error) {
	search := x.refreshOnce(x.hiderSearch(x.base))
	ctx, cancel := context.WithTimeoutCause(ctx, lookTime, fmt.Errorf("it takes more than %v", lookTime))
	defer cancel()
	// A server remembers a count for as long as a shard stays the same.
	switch n, err := scan.Count(ctx, x.client, search); {
	case err != nil:
		x.base.SkipRefresh = search.SkipRefresh // it may not have been made
		return noDocument, err
	case n == 0:
		return noDocument, nil
	case n >= mostHiders:
		return everyDocument, nil
	}
	var found []string
	err := x.pages(ctx, x.hiderSearch(x.base), func(page scan.Page) error {
		for _, hit := range page.Hits {
			found = append(found, hit.ID)
		}
		return nil
	})
	return ids(found), err
}
