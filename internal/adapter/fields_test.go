package adapter

import (
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func TestDurations(t *testing.T) {
	read := func(text string) (time.Duration, error) {
		conf, err := service.NewConfigSpec().Field(service.NewDurationField("ttl")).ParseYAML("ttl: "+text, nil)
		require.NoError(t, err)
		fields := ReadFields(conf)
		return fields.Duration("ttl"), fields.Err()
	}
	for text, want := range map[string]time.Duration{"0": 0, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour} {
		got, err := read(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, text := range []string{"60", "d", "1h2d", "999999d"} {
		_, err := read(text)
		require.ErrorContains(t, err, `ttl: "`+text+`" is not a duration such as`)
	}
}
