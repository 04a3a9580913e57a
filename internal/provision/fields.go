package provision

import (
	"context"
	"net/http"

	"github.com/esferry/esferry/internal/cluster"
)

// AddFields maps further fields in an index or a data stream, as the first
// document that has them would. Like that document, it creates a missing target.
func AddFields(ctx context.Context, client *cluster.Client, name, mappings string) error {
	update := cluster.Request{Method: http.MethodPut, Path: cluster.Path(name, "_mapping"), Body: []byte(mappings)}
	if _, err := client.Do(ctx, update); !cluster.IndexMissing(err) {
		return err
	}
	// Why neither could be made, the second update will say. Another process may also have been quicker.
	p := New(client, func(string) {})
	if _, err := p.Index(ctx, name, []byte(emptyObject)); cluster.TemplateWantsStream(err) {
		_, _ = p.Stream(ctx, name)
	}
	_, err := client.Do(ctx, update)
	return err
}
