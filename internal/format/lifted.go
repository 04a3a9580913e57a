package format

import (
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/rawjson"
)

// lift fills in what r's metadata lacks from the document's own _id, _index
// and _routing, and lists them in Lifted. The body keeps its bytes.
func (r *Record) lift() {
	var lifted []string
	at := 0
	for key, value := range rawjson.Members(rawjson.Trim(r.Body)) {
		switch meta := r.metadataOf(string(key)); {
		case meta != nil:
			text, ok := nameIn(value)
			if !ok && string(key) != "_id" {
				break // the server refuses the document, which is better than to drop the field
			}
			if lifted = append(lifted, string(key)); *meta == "" {
				*meta = text
			}
		case at == 2 && string(key) == "_score" && slices.Equal(lifted, []string{"_id", "_index"}):
			lifted = append(lifted, "_score") // anywhere else than an export puts it, it is a field like any other
		}
		at++
	}
	r.Lifted = strings.Join(lifted, ",")
}

// nameIn reads an id, an index or a routing, also as MongoDB exports an ObjectId.
func nameIn(value []byte) (text string, ok bool) {
	if oid := rawjson.Member(value, "$oid"); oid != nil {
		value = oid
	}
	text, err := idText(value)
	return text, err == nil
}

// idAt returns the id at a dotted path, which may also be one key, or "".
func idAt(document []byte, path string) string {
	value := rawjson.Member(document, path)
	if value != nil {
		id, _ := nameIn(value)
		return id
	}
	if key, rest, nested := strings.Cut(path, "."); nested {
		if value = rawjson.Member(document, key); value != nil {
			return idAt(value, rest)
		}
	}
	return ""
}

// KeptID is where a document's _id goes when another value has become its id.
const KeptID = "_id_"

// Unlifted returns a document as an index takes it under this id: without the
// fields that a Meta's Lifted lists, and with an _id that id does not preserve as KeptID.
func Unlifted(body []byte, lifted, id string) []byte {
	if lifted == "" || rawjson.CheckObject(body) != nil { // a processor may have made anything of it
		return body
	}
	fields := strings.Split(lifted, ",")
	rest := rawjson.Exclude(body, fields)
	own := rawjson.Member(rawjson.Trim(body), "_id")
	if own == nil || !slices.Contains(fields, "_id") {
		return rest
	}
	switch text, isName := nameIn(own); {
	case isName && (id == text || strings.HasSuffix(id, ":"+text) || text == ""):
		return rest
	case id == "":
		return body // the server refuses it, with a remedy
	}
	kept := append([]byte(`{"`+KeptID+`":`), own...)
	if !rawjson.IsEmptyObject(rest) {
		kept = append(kept, ',')
	}
	return append(kept, rest[1:]...)
}
