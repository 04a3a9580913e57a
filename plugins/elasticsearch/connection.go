package elasticsearch

import "github.com/esferry/esferry/internal/connection"

var (
	connectionFields = connection.Fields
	newClient        = connection.NewClient
)
