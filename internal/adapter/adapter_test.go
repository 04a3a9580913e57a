package adapter

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func TestAWarningKeepsItsPercentSigns(t *testing.T) {
	var log strings.Builder
	res := service.MockResources(service.MockResourcesOptUseLogger(service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(&log, nil)))))
	Warner(res)("POST /%3Clogs%3E, LIKE '%s'")
	require.Contains(t, log.String(), `"POST /%3Clogs%3E, LIKE '%s'"`)
}
