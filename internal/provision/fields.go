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
	if _, err := client.Do(ctx, cluster.Request{Method: http.MethodPut, Path: cluster.Path(name)}); cluster.TemplateWantsStream(err) {
		_, _ = client.Do(ctx, cluster.Request{Method: http.MethodPut, Path: stream(name).path})
	}
	_, err := client.Do(ctx, update)
	return err
}
