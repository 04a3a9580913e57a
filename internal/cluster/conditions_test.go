package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestOnlyALastingRefusalLetsACallerGoOnWithoutTheAnswer(t *testing.T) {
	for status, withheld := range map[int]bool{
		400: true, 403: true, 404: true, 405: true, 410: true, 501: true,
		0: false, 401: false, 408: false, 429: false, 500: false, 503: false,
	} {
		assert.Equal(t, withheld, Withheld(fmt.Errorf("asking: %w", &Error{Status: status})), "status %d", status)
	}
	assert.False(t, Withheld(nil))
	assert.False(t, Withheld(ItemError(404, gjson.Parse(`{"type":"exception","caused_by":{"type":"index_not_found_exception"}}`))))
}
