// Package connection is the config of a connection to a cluster, the same on
// every elasticsearch component and behind the command line's flags.
package connection

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
)

const flavorAuto = "auto"

// Fields are the connection's part of a component's spec.
func Fields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField("urls").
			Description("The cluster's nodes. Requests go to each in turn and avoid those that fail. A URL may hold credentials and a path prefix. Without a scheme it is `https`, except on loopback.").
			Example([]string{"http://localhost:9200"}).Default([]string{}).Secret(),
		service.NewStringField("cloud_id").
			Description("The id of an Elastic Cloud deployment, in place of `urls`.").
			Default("").Advanced(),
		service.NewObjectField("basic_auth",
			service.NewBoolField("enabled").Description("Whether to use basic authentication. By default, whenever `username` is set.").Optional(),
			service.NewStringField("username").Description("The user's name.").Default(""),
			service.NewStringField("password").Description("The user's password.").Default("").Secret(),
		).Description("Basic authentication.").Advanced(),
		service.NewStringField("api_key").
			Description("An API key, as `id:key` or encoded. It wins over `bearer_token` and `basic_auth`.").
			Default("").Secret().Advanced(),
		service.NewStringField("bearer_token").
			Description("A bearer token. It wins over `basic_auth`.").
			Default("").Secret().Advanced(),
		service.NewTLSToggledField("tls").
			Description("Certificates for `https` URLs. What is set here applies whatever `enabled` says: the URL's scheme decides whether TLS is used."),
		service.NewStringField("ca_fingerprint").
			Description("The SHA-256 fingerprint, in hex, of the CA or certificate to trust, as Elasticsearch prints it on its first start.").
			Default("").Advanced(),
		awsField(),
		service.NewStringMapField("headers").
			Description("Further headers for every request.").
			Default(map[string]any{}).Secret().Advanced(),
		service.NewStringEnumField("flavor", flavorAuto, string(cluster.Elasticsearch), string(cluster.OpenSearch)).
			Description("Which product the cluster runs. Set it where `GET /` is refused.").
			Default(flavorAuto).Advanced(),
		service.NewBoolField("compress").
			Description("Whether to gzip requests and replies. It pays on a slow or metered network, and costs time on a fast one.").
			Default(false).Advanced(),
		service.NewDurationField("timeout").
			Description("How long one request may take before it counts as lost.").
			Default(cluster.DefaultTimeout.String()).Advanced(),
		adapter.BackoffField(),
	}
}

func awsField() *service.ConfigField {
	text := func(name, description string) *service.ConfigField {
		return service.NewStringField(name).Description(description).Default("")
	}
	return service.NewObjectField("aws",
		service.NewBoolField("enabled").Description("Whether to sign requests.").Default(false),
		text("region", "The domain's region. By default, the SDK's."),
		text("endpoint", "Another address for the SDK's own calls, such as those that assume a role."),
		text("service", "`es`, or `aoss` for OpenSearch Serverless. By default it is told from the host's name."),
		service.NewObjectField("credentials",
			text("profile", "A profile of the shared AWS files."),
			text("id", "An access key's id."),
			text("secret", "That key's secret.").Secret(),
			text("token", "A session token, for short-lived keys.").Secret(),
			service.NewBoolField("from_ec2_role").Description("Whether to use the role of the EC2 machine.").Default(false),
			text("role", "The ARN of a role to assume."),
			text("role_external_id", "The external id for that role.").Secret(),
		).Description("Credentials. By default, those of the SDK's usual chain."),
		service.NewAnyField("tcp").Description("Has no effect. It is accepted so that a Redpanda Connect block can be pasted.").Optional(),
	).Description("Signing with AWS SigV4, for Amazon OpenSearch Service. It wins over all other credentials.").Advanced()
}

// NewClient reads Fields. It sends nothing.
func NewClient(parsed *service.ParsedConfig, res *service.Resources) (*cluster.Client, error) {
	fields := adapter.ReadFields(parsed)
	conf := cluster.Config{
		URLs:          fields.Strings("urls"),
		CloudID:       fields.String("cloud_id"),
		APIKey:        fields.String("api_key"),
		BearerToken:   fields.String("bearer_token"),
		CAFingerprint: fields.String("ca_fingerprint"),
		TLS:           fields.TLS(),
		Headers:       fields.StringMap("headers"),
		Compress:      fields.Bool("compress"),
		Timeout:       fields.Duration("timeout"),
		Meter:         adapter.RequestMeter(res),
	}
	if flavor := fields.OneOf("flavor", flavorAuto, string(cluster.Elasticsearch), string(cluster.OpenSearch)); flavor != flavorAuto {
		conf.Flavor = cluster.Flavor(flavor)
	}
	if !parsed.Contains("basic_auth", "enabled") || fields.Bool("basic_auth", "enabled") {
		conf.Username, conf.Password = fields.String("basic_auth", "username"), fields.String("basic_auth", "password")
	}
	if fields.Bool("aws", "enabled") {
		conf.AWS = &cluster.AWS{
			Region:         fields.String("aws", "region"),
			Endpoint:       fields.String("aws", "endpoint"),
			Service:        fields.String("aws", "service"),
			Profile:        fields.String("aws", "credentials", "profile"),
			ID:             fields.String("aws", "credentials", "id"),
			Secret:         fields.String("aws", "credentials", "secret"),
			Token:          fields.String("aws", "credentials", "token"),
			FromEC2Role:    fields.Bool("aws", "credentials", "from_ec2_role"),
			Role:           fields.String("aws", "credentials", "role"),
			RoleExternalID: fields.String("aws", "credentials", "role_external_id"),
		}
	}
	var retryErr error
	conf.Retry, retryErr = adapter.RetryPolicy(parsed, res)
	if err := errors.Join(fields.Err(), retryErr); err != nil {
		return nil, err
	}
	client, err := cluster.New(conf)
	if err == nil {
		client.OnClose = adapter.Job(res).AddProbe(client.Reach)
	}
	return client, err
}
