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
func ManagerOf(res *service.Resources) Manager { return unwrap(res).(Manager) }

// unwrap returns nil under a version of Benthos that has changed this.
func unwrap(res *service.Resources) any {
	method := reflect.ValueOf(res.XUnwrapper()).MethodByName("Unwrap")
	if !method.IsValid() {
		return nil
	}
	return method.Call(nil)[0].Interface()
}

// streamName is the name of a component's pipeline in streams mode, where
// several share their resources. Otherwise it is empty.
func streamName(res *service.Resources) string {
	if manager := reflect.Indirect(reflect.ValueOf(unwrap(res))); manager.Kind() == reflect.Struct {
		if name := manager.FieldByName("stream"); name.Kind() == reflect.String {
			return name.String()
		}
	}
	return ""
}
