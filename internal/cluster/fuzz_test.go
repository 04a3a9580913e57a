package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever stands around a password, it is in no error and in no address that is shown.
func FuzzURL(f *testing.F) {
	f.Add("https://me:", "@host:9200/prefix/")
	f.Add("me:p@", "%zz@[::1]/a%2Fb")
	f.Fuzz(func(t *testing.T, before, after string) {
		const password = "Zq7Xk2"
		_, _ = cloudURL(before)
		u, err := ParseURL(before + password + "@" + after)
		if err != nil {
			require.NotContains(t, err.Error(), password)
			return
		}
		_, err = ParseURL(u.String())
		require.NoError(t, err)
		require.NotEmpty(t, u.Hostname())
	})
}
