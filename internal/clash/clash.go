// Package clash tells apart the documents of a source that have one id.
//
// To a server, a document that takes another's place is a success, and it looks
// the same as a rerun or an update. Only the source knows whether it has two.
package clash

import "fmt"

// Document names one document of a source. The rest of it may change.
type Document struct{ Index, Type, Routing, ID string }

// Kind is the document without its id. Documents of one kind never share an id.
func (d Document) Kind() Document {
	d.ID = ""
	return d
}

// Place says where the document is in its source.
func (d Document) Place() string {
	text := "no index"
	if d.Index != "" {
		text = d.Index
	}
	if d.Type != "" {
		text += fmt.Sprintf(" with the type %q", d.Type)
	}
	if d.Routing != "" {
		text += fmt.Sprintf(" under the routing %q", d.Routing)
	}
	return text
}
