// Package migrate_test drives what esferry copy does before and after it moves documents.
package migrate_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
	"github.com/esferry/esferry/tests/rig/sample"
)

func newServer(t *testing.T) *rig.Server {
	t.Parallel()
	return rig.NewServer(t)
}

func tempPath(t *testing.T, name string) string { return filepath.Join(t.TempDir(), name) }

const shop = sample.Shop

var (
	createShop, createStream  = sample.CreateShop, sample.CreateStream
	definition, exists        = sample.Definition, sample.Exists
	fieldType, streamTemplate = sample.FieldType, sample.StreamTemplate
)

func requireSameIndex(t *testing.T, from *rig.Server, source string, to *rig.Server, target string) {
	t.Helper()
	for _, part := range []string{"settings", "mappings"} {
		require.JSONEq(t, definition(from, source).Get(part).Raw, definition(to, target).Get(part).Raw)
	}
	rig.Run(t, "verify", from.IndexURL(source), to.IndexURL(target)).Succeeded()
}

// changes matches the requests that could change a cluster.
func changes(r *rig.Request) bool {
	return r.Method != http.MethodGet && !rig.IsSearch(r) && !strings.HasSuffix(r.Path, "/_simulate")
}

// looks matches the requests that take the privilege to see an index's metadata, or the cluster's.
func looks(r *rig.Request) bool {
	return r.Method == http.MethodGet && !rig.IsInfo(r) && !rig.Endpoint("_field_caps")(r) && !rig.IsScroll(r)
}
