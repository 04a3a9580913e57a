package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// AWS asks for requests signed with SigV4. What is left empty comes from the
// SDK's usual chain: variables, shared files, then the machine's role.
type AWS struct {
	Region   string
	Endpoint string // for the SDK's own calls, such as those that assume Role
	Service  string // "es", or "aoss" for OpenSearch Serverless; empty to tell by the host

	Profile              string
	ID, Secret, Token    string
	FromEC2Role          bool
	Role, RoleExternalID string
}

const serverlessService = "aoss"

type awsSigner struct {
	signer          *v4.Signer
	credentials     aws.CredentialsProvider
	region, service string
}

func newAWSSigner(conf AWS, host string) (*awsSigner, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(conf.Region),
		config.WithSharedConfigProfile(conf.Profile),
		config.WithBaseEndpoint(conf.Endpoint),
	}
	switch {
	case conf.ID != "":
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(conf.ID, conf.Secret, conf.Token)))
	case conf.FromEC2Role:
		options = append(options, config.WithCredentialsProvider(ec2rolecreds.New()))
	}
	sdk, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return nil, fmt.Errorf("aws: %w", err)
	}
	if sdk.Region == "" {
		return nil, errors.New("aws: no region: set aws.region or AWS_REGION")
	}
	if conf.Role != "" {
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(sdk), conf.Role, func(o *stscreds.AssumeRoleOptions) {
			if conf.RoleExternalID != "" {
				o.ExternalID = &conf.RoleExternalID
			}
		})
		sdk.Credentials = aws.NewCredentialsCache(role)
	}
	service := conf.Service
	if service == "" {
		service = "es"
		if strings.Contains(host, ".aoss.") {
			service = serverlessService
		}
	}
	return &awsSigner{signer: v4.NewSigner(), credentials: sdk.Credentials, region: sdk.Region, service: service}, nil
}

func (s *awsSigner) sign(req *http.Request) error {
	keys, err := s.credentials.Retrieve(req.Context())
	if err != nil {
		return fmt.Errorf("no AWS credentials: %w", err)
	}
	hash := sha256.New()
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	req.Header.Set("X-Amz-Content-Sha256", digest) // OpenSearch Serverless insists on it
	return s.signer.SignHTTP(req.Context(), keys, req, digest, s.service, s.region, time.Now())
}
