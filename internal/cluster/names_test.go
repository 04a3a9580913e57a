package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyAColonOutsideDateMathNamesARemoteCluster(t *testing.T) {
	for expression, remote := range map[string]bool{
		"logs-*,orders":                     false,
		"<logs-{now/d{yyyy.MM.dd|+12:00}}>": false,
		"orders,eu:logs":                    true,
		"eu:<logs-{now/d}>":                 true,
		"<a-{now/d}>,eu:b,<c-{now/d}>":      true,
	} {
		assert.Equal(t, remote, NamesRemote(expression), expression)
	}
}
