package verify_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/esferry/esferry/tests/rig"
)

func TestAFailedLookUpOfPipelinesIsNotRemembered(t *testing.T) {
	p := newPair(t, 3)
	// The stored documents have more than those that are sent, as if the index's pipeline had added it.
	p.Must("PUT", "/_ingest/pipeline/"+p.Name("adds"), `{"processors":[]}`)
	p.Must("PUT", "/"+p.target+"/_settings", fmt.Sprintf(`{"default_pipeline":%q}`, p.Name("adds")))
	asksForPipelines := func(r *rig.Request) bool { return strings.Contains(r.Query.Get("filter_path"), "final_pipeline") }
	proxy := rig.NewProxy(t, p.URL, rig.When(asksForPipelines, rig.First(1, rig.Status(http.StatusForbidden))))

	creates := ""
	for id := range 3 {
		creates += fmt.Sprintf("{\"create\":{\"_id\":\"%d\"}}\n{\"id\":\"%[1]d\"}\n", id)
	}
	rig.Command{
		Args:  []string{"copy", "-", proxy.IndexURL(p.target), "--batch-size", "1", "--concurrency", "1"},
		Stdin: strings.NewReader(creates),
	}.Run(t).Failed("rejected 1, already so 2")
}
