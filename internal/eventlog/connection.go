package eventlog

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
)

// schemes maps each spelling that users have to the one that the client takes.
var schemes = map[string]string{
	"esdb": "esdb", "esdb+discover": "esdb+discover",
	"kurrentdb": "esdb", "kurrentdb+discover": "esdb+discover",
	"kurrent": "esdb", "kurrent+discover": "esdb+discover",
	"kdb": "esdb", "kdb+discover": "esdb+discover",
}

var (
	clientOptions = []string{
		"tls", "tlsVerifyCert", "tlsCaFile", "userCertFile", "userKeyFile", "nodePreference",
		"gossipTimeout", "keepAliveInterval", "keepAliveTimeout", "defaultDeadline",
	}
	// Strings are pasted from other applications. These options of theirs have
	// no bearing on a reader that does its own retries.
	ignoredOptions = []string{"connectionName", "throwOnAppendFailure", "maxDiscoverAttempts", "discoveryInterval"}

	// The options start at "?name=", since a password may hold a bare "?".
	optionsStart = regexp.MustCompile(`\?[A-Za-z]+=`)
)

// Connection says how to reach a database.
type Connection struct {
	config  esdb.Configuration
	scheme  string
	hosts   string
	options string
}

// IsConnectionString reports whether text has one of the database's schemes.
func IsConnectionString(text string) bool {
	scheme, _, found := strings.Cut(strings.TrimSpace(text), "://")
	return found && schemes[strings.ToLower(scheme)] != ""
}

// ParseConnection reads a connection string. Its errors never hold the
// password, which is why the client's parser is not shown the credentials.
func ParseConnection(text string) (Connection, error) {
	if !IsConnectionString(text) {
		return Connection{}, errors.New("a connection string starts with esdb://, esdb+discover://, kurrentdb:// or kurrentdb+discover://")
	}
	scheme, address, _ := strings.Cut(strings.TrimSpace(text), "://")
	c := Connection{scheme: schemes[strings.ToLower(scheme)]}
	var credentials string
	if at := optionsStart.FindStringIndex(address); at != nil {
		address, c.options = address[:at[0]], address[at[0]+1:]
	}
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		credentials, address = address[:at], address[at+1:]
	}
	c.hosts = strings.TrimRight(address, "/?")

	config, err := clientConfig(c.scheme, c.hosts, c.options)
	if err != nil && strings.Contains(c.options, "@") {
		// What was taken for options may be the rest of a password.
		err = errors.New("it cannot be read; percent-encode the special characters of the password")
	}
	if err == nil {
		config.Username, config.Password, err = splitCredentials(credentials)
	}
	if err != nil {
		return Connection{}, fmt.Errorf("bad connection string: %w", err)
	}
	c.config = *config
	return c, nil
}

// SetCredentials replaces the user name and the password, each unless it is empty.
func (c *Connection) SetCredentials(user, password string) error {
	c.config.Username, c.config.Password = cmp.Or(user, c.config.Username), cmp.Or(password, c.config.Password)
	if (c.config.Username == "") != (c.config.Password == "") {
		// The client would send neither, without a word.
		return errors.New("credentials need both a user name and a password")
	}
	return nil
}

// Credentials returns the user name and the password.
func (c Connection) Credentials() (user, password string) {
	return c.config.Username, c.config.Password
}

// Address is the connection string without its credentials, and with further
// options, which win over its own.
func (c Connection) Address(further url.Values) string {
	options, _ := url.ParseQuery(c.options) // ParseConnection has checked it
	for name, values := range further {
		maps.DeleteFunc(options, func(own string, _ []string) bool { return strings.EqualFold(own, name) })
		options[name] = values
	}
	return strings.TrimSuffix(c.scheme+"://"+c.hosts+"?"+options.Encode(), "?")
}

func clientConfig(scheme, hosts, options string) (*esdb.Configuration, error) {
	query, err := url.ParseQuery(options)
	if err != nil {
		return nil, err
	}
	for name := range query {
		is := func(known string) bool { return strings.EqualFold(known, name) }
		if slices.ContainsFunc(ignoredOptions, is) {
			query.Del(name)
		} else if !slices.ContainsFunc(clientOptions, is) {
			return nil, fmt.Errorf("it has the unknown option %q; the options are %s", name, strings.Join(clientOptions, ", "))
		}
	}
	if strings.HasPrefix(hosts, "[") {
		return nil, errors.New("IPv6 addresses are not supported; use a host name")
	}
	for host := range strings.SplitSeq(hosts, ",") {
		if _, err := esdb.ParseEndPoint(host); err != nil || strings.ContainsAny(host, "/?# ") {
			// Not quoted: without its host, "user:password" stands here.
			return nil, errors.New("it needs host[:port], or several with commas between them, and no path; name a stream with the stream setting")
		}
	}
	config, err := esdb.ParseConnectionString(scheme + "://" + hosts + "?" + query.Encode())
	if err != nil {
		for name := range query {
			if strings.EqualFold(name, "tlsCaFile") && err.Error() == "failed to append certificate file" {
				err = fmt.Errorf("%s holds no certificate in PEM form", query.Get(name))
			}
		}
		return nil, err
	}
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if config.UserCertFile != "" {
		if _, err := tls.LoadX509KeyPair(config.UserCertFile, config.UserKeyFile); err != nil {
			return nil, fmt.Errorf("userCertFile and userKeyFile: %w", err)
		}
	}
	// The client's own retries cannot be cancelled, and end by closing it for good.
	config.MaxDiscoverAttempts, config.DiscoveryInterval = 1, 0
	config.Logger = esdb.NoopLogging()
	return config, nil
}

func splitCredentials(credentials string) (user, password string, err error) {
	user, password, _ = strings.Cut(credentials, ":")
	user, userErr := url.PathUnescape(user)
	password, passwordErr := url.PathUnescape(password)
	if userErr != nil || passwordErr != nil {
		return "", "", errors.New("write a % in the user name or password as %25")
	}
	return user, password, nil
}

// String names the database in messages, without credentials.
func (c Connection) String() string { return "EventStoreDB at " + c.hosts }

// dropsCredentials reports whether the client will leave the credentials out,
// as it does without TLS.
func (c Connection) dropsCredentials() bool { return c.config.DisableTLS && c.config.Username != "" }
