package eventlog

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestConnectionStringsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"esdb://db":                                    "db",
		"KurrentDB://db:2113/?TLS=false":               "db:2113",
		"esdb+discover://u:p@db?connectionName=orders": "db",
		"esdb://u:p@a:1,b,c:3?nodePreference=follower": "a:1,b,c:3",
		"kurrentdb+discover://u:a@b/c?d#e@db:2113":     "db:2113",
	} {
		connection, err := ParseConnection(" " + text + "\r\n")
		require.NoError(t, err, text)
		assert.Equal(t, "EventStoreDB at "+want, connection.String())
	}
	for text, want := range map[string]string{
		"tcp://u:s3cr3t@db:1113":             "starts with esdb://",
		"esdb://u:s3cr3t@db?tsl=false":       `unknown option "tsl"`,
		"esdb://u:s3cr3t@db?tls=no":          "true or false",
		"esdb://u:s3cr3t@db/orders":          "no path",
		"esdb://u:s3cr3t@db:99999":           "host[:port]",
		"esdb://u:s3cr3t":                    "host[:port]",
		"esdb://u:s3cr3t@":                   "host[:port]",
		"esdb://u:s3cr3t@[::1]:2113":         "IPv6",
		"esdb://u:s3cr3t%@db":                "%25",
		"esdb://u:1?secret=s3cr3t@db":        "percent-encode",
		"esdb://s3cr3t@db":                   "both a user name and a password",
		"esdb://u:s3cr3t@db?userCertFile=a":  "userKeyFile",
		"esdb://u:s3cr3t@db?tlsCaFile=no.ca": "no.ca",
	} {
		connection, err := ParseConnection(text)
		if err == nil {
			err = connection.SetCredentials("", "")
		}
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "s3cr3t")
	}
}

func TestAnEncodedPasswordArrivesAndABareOneIsNeverShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		special := rapid.StringMatching(`[a-z1@:/?#%=&,+ \[]{0,5}`)
		password := special.Draw(t, "before") + "MARK" + special.Draw(t, "after")
		connection, err := ParseConnection("esdb://" + url.UserPassword("u", password).String() + "@db?tls=true")
		require.NoError(t, err)
		require.Equal(t, password, connection.config.Password)

		if connection, err = ParseConnection("esdb://u:" + password + "@db"); err != nil {
			require.NotContains(t, err.Error(), "MARK")
		}
		require.NotContains(t, connection.String(), "MARK")
	})
}
