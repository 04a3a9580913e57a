package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAGrantCoversTheNamesThatItsPatternsMatch(t *testing.T) {
	for pattern, covers := range map[string]bool{
		"logs.app-1": true, "logs*": true, "*": true, "logs.app-?": true, `/logs\.[a-z]+-[0-9]/`: true,
		"logs": false, "logs.app-??": false, "logs.app.1": false, "/logs/": false, "/logs(/": false,
	} {
		assert.Equal(t, covers, Grant{Names: []string{"other", pattern}}.Covers("logs.app-1"), pattern)
	}
}
