package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"golang.org/x/net/http/httpguts"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/connection"
)

// side is one end of a command. Each has its own connection flags and variables.
type side string

const (
	source side = "source"
	target side = "target"
)

func (s side) flag(name string) string { return string(s) + "-" + name }

var notInVariable = regexp.MustCompile(`[^A-Za-z0-9]`)

func (s side) variable(name string) string {
	return strings.ToUpper(notInVariable.ReplaceAllString("esferry-"+s.flag(name), "_"))
}

func (s side) flags() []cli.Flag {
	category := "connection to the " + string(s) + ":"
	text := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Name: s.flag(name), Usage: usage, EnvVars: []string{s.variable(name)}, Category: category}
	}
	// The error for a missing file would quote a key that was given in place of its name.
	pemFile := func(name, usage string) cli.Flag {
		flag := text(name, usage).(*cli.StringFlag)
		flag.Action = func(_ *cli.Context, value string) error {
			if strings.Contains(value, "-----BEGIN") {
				return fmt.Errorf("--%s takes the name of a PEM file, not its content", flag.Name)
			}
			return nil
		}
		return flag
	}
	toggle := func(name, usage string) cli.Flag {
		return &cli.BoolFlag{Name: s.flag(name), Usage: usage, EnvVars: []string{s.variable(name)}, Category: category, DisableDefaultText: true}
	}
	list := func(name, usage string) cli.Flag {
		return &cli.GenericFlag{Name: s.flag(name), Usage: usage, EnvVars: []string{s.variable(name)}, Category: category, Value: &lines{}}
	}
	return []cli.Flag{
		list("nodes", "further `URLS` of the same cluster, with commas between"),
		text("username", "the `NAME` for basic authentication"),
		text("password", "its `PASSWORD`"),
		text("api-key", "an API `KEY`, as id:key or encoded"),
		text("bearer-token", "a bearer `TOKEN`"),
		pemFile("ca", "a PEM `FILE` of the authorities to trust"),
		text("ca-fingerprint", "the SHA-256, in `HEX`, of the certificate to trust"),
		pemFile("cert", "a PEM `FILE` with a client certificate"),
		pemFile("key", "a PEM `FILE` with its key"),
		toggle("insecure", "do not verify the server's certificate"),
		toggle("aws", "sign requests with the credentials of the AWS SDK's usual chain"),
		text("aws-region", "sign requests for this `REGION`"),
		text("aws-profile", "sign requests with this `PROFILE`"),
		text("aws-role", "sign requests as the role with this `ARN`"),
		list("header", "a further `'NAME: VALUE'` for each request; may be repeated"),
		text("flavor", "`elasticsearch` or opensearch, where GET / is refused"),
		toggle("compress", "gzip requests and replies"),
		text("timeout", "how long one request may take (`DURATION`; default 2m)"),
		text("retry-for", "how long an outage is waited out (`DURATION`; default 5m, 0s for ever)"),
	}
}

// allowOnly refuses each of the side's flags but those that a kind of server can use.
func (s side) allowOnly(c *cli.Context, server string, allowed ...string) error {
	for _, name := range flagNames(s.flags()) {
		if c.IsSet(name) && !slices.Contains(allowed, strings.TrimPrefix(name, s.flag(""))) {
			return fmt.Errorf("--%s, or its variable, does not apply to %s", name, server)
		}
	}
	return nil
}

// lines is a flag that may be repeated; its variable holds one value a line.
type lines []string

func (l *lines) Set(value string) error {
	*l = append(*l, strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })...)
	return nil
}

// String is empty so that --help shows no secret from a variable.
func (*lines) String() string { return "" }

// connection is the connection fields for the server at address.
func (s side) connection(c *cli.Context, address *url.URL) (section, error) {
	text := func(name string) string { return c.String(s.flag(name)) }
	hidden := func(name, value string) secret {
		if value == "" {
			return secret{}
		}
		return secret{value, s.variable(name)}
	}
	urls, user, err := s.nodes(c, address)
	if err != nil {
		return nil, err
	}
	fields := s.transport(c)
	fields["urls"] = urls
	passwordInURL, _ := user.Password()
	password := cmp.Or(text("password"), passwordInURL)
	if name := cmp.Or(text("username"), user.Username()); name != "" {
		auth := section{"username": name}
		with(auth, "password", hidden("password", password))
		fields["basic_auth"] = auth
	} else if password != "" {
		return nil, fmt.Errorf("a password needs a user: set --%s or %s", s.flag("username"), s.variable("username"))
	}
	with(fields, "api_key", hidden("api-key", text("api-key")))
	with(fields, "bearer_token", hidden("bearer-token", text("bearer-token")))
	with(fields, "ca_fingerprint", text("ca-fingerprint"))
	with(fields, "flavor", text("flavor"))
	with(fields, "compress", c.Bool(s.flag("compress")))

	aws, credentials, headers := section{}, section{}, section{}
	with(credentials, "profile", text("aws-profile"))
	with(credentials, "role", text("aws-role"))
	with(aws, "region", text("aws-region"))
	addUnlessEmpty(aws, "credentials", credentials)
	with(aws, "enabled", len(aws) > 0 || c.Bool(s.flag("aws")))
	for _, header := range *c.Generic(s.flag("header")).(*lines) {
		name, value, ok := strings.Cut(header, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("--%s takes 'NAME: VALUE'", s.flag("header"))
		}
		given := secret{strings.TrimSpace(value), s.variable("header-" + name)}
		if earlier, repeated := headers[name]; repeated && earlier != given {
			return nil, fmt.Errorf("--%s, with its variable, gives %q twice: write its values as one, with commas between", s.flag("header"), name)
		}
		headers[name] = given
	}
	addUnlessEmpty(fields, "aws", aws)
	addUnlessEmpty(fields, "headers", headers)
	return fields, nil
}

// transport is the connection fields that a cluster and Redis have in common.
func (s side) transport(c *cli.Context) section {
	text := func(name string) string { return c.String(s.flag(name)) }
	fields, tls, backoff := section{}, section{}, section{}
	with(fields, "timeout", text("timeout"))
	with(tls, "root_cas_file", text("ca"))
	with(tls, "skip_cert_verify", c.Bool(s.flag("insecure")))
	if text("cert") != "" {
		tls["client_certs"] = []section{{"cert_file": text("cert"), "key_file": cmp.Or(text("key"), text("cert"))}}
	}
	with(backoff, "max_elapsed_time", text("retry-for"))
	addUnlessEmpty(fields, "tls", tls)
	addUnlessEmpty(fields, "backoff", backoff)
	return fields
}

func addUnlessEmpty(s section, name string, block section) {
	if len(block) > 0 {
		s[name] = block
	}
}

// nodes returns the addresses without credentials, and the first credentials among them.
func (s side) nodes(c *cli.Context, first *url.URL) (urls []string, user *url.Userinfo, err error) {
	further, err := cluster.ParseURLs(*c.Generic(s.flag("nodes")).(*lines))
	if err != nil {
		return nil, nil, fmt.Errorf("--%s, %w", s.flag("nodes"), err)
	}
	for _, node := range append([]*url.URL{first}, further...) {
		bare := *node
		user, bare.User = cmp.Or(user, node.User), nil
		urls = append(urls, bare.String())
	}
	return urls, user, nil
}

// dial returns a client for connection fields, for what a command asks of a server outside its pipeline.
func dial(fields section) (*cluster.Client, error) {
	text, err := fields.render(true)
	if err != nil {
		return nil, err
	}
	parsed, err := service.NewConfigSpec().Fields(connection.Fields()...).ParseYAML(text, nil)
	if err != nil {
		return nil, err
	}
	return connection.NewClient(parsed, service.MockResources(service.MockResourcesOptUseLogger(service.NewLoggerFromSlog(stderr.logger()))))
}

// component is fields on top of a copy of the connection's.
func component(connection, fields section) section {
	merged := maps.Clone(connection)
	maps.Copy(merged, fields)
	return merged
}
