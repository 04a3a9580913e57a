package adapter

import (
	"net/http"
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Manager is what Benthos knows of a component, and does not offer to plugins.
type Manager interface {
	// Path is where the component stands in the config, such as output.fallback.0.
	Path() []string
	RegisterEndpoint(path, description string, handler http.HandlerFunc)
}

// ManagerOf reaches behind a type that cannot be named from outside Benthos.
// Only our own binary, whose Benthos version is fixed, may come here.
func ManagerOf(res *service.Resources) Manager {
	return reflect.ValueOf(res.XUnwrapper()).MethodByName("Unwrap").Call(nil)[0].Interface().(Manager)
}
