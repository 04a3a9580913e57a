package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSeriesOf(t *testing.T) {
	for index, series := range map[string]string{
		".ds-logs-000002": "logs", ".ds-logs-2026.01.31-000002": "logs", "partial-restored-.ds-logs-000002": "logs",
		"logs-000002": "logs", "logs-2026.01.31-000002": "logs",
		"logs": "", "logs-202601": "", "logs-2026.01.31": "", "shrink-ab12-logs-000002": "",
	} {
		assert.Equal(t, series, SeriesOf(index), index)
	}
}

func TestADownsampledIndexIsNoWholeCopy(t *testing.T) {
	for index, whole := range map[string]bool{
		"shrink-ab12-logs-000001": true, "partial-restored-logs-000001": true,
		"downsample-1h-logs-000001": false, "restored-downsample-1h-logs-000001": false, "old-logs-000001": false, "logs-000001": false,
	} {
		assert.Equal(t, whole, IsWholeCopy(index, "logs-000001"), index)
	}
}
