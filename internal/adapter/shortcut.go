package adapter

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/rawjson"
)

// shortcut evaluates a simple expression without Bloblang, which would decode
// the whole document. Where it is not sure of Bloblang's answer, ok is false.
type shortcut func(*service.Message) (value string, ok bool)

const (
	plainKey  = `[A-Za-z_]\w*`
	quotedKey = `"[^"\\]+"`
	keys      = `(?:\.(?:` + plainKey + `|` + quotedKey + `))+`
)

var (
	// What follows a | matters only where the first path finds nothing, and then Bloblang is asked.
	thisPath   = regexp.MustCompile(`^this(` + keys + `)(?: *\| *(?:this` + keys + `|"[^"\\]*"))?$`)
	jsonPath   = regexp.MustCompile(`^json\("(` + plainKey + `(?:\.` + plainKey + `)*)"\)$`)
	pathKey    = regexp.MustCompile(plainKey + `|` + quotedKey)
	metaOrElse = regexp.MustCompile(`^(?:@(` + plainKey + `)|meta(?:data)?\("(\w+)"\))(?: *\| *("[^"\\]*"))?$`)
)

func parseShortcut(expression string) shortcut {
	if match := thisPath.FindStringSubmatch(expression); match != nil {
		path := pathKey.FindAllString(match[1], -1)
		for i, key := range path {
			path[i] = gjson.Escape(strings.Trim(key, `"`))
		}
		return fieldShortcut(strings.Join(path, "."), true)
	}
	if match := jsonPath.FindStringSubmatch(expression); match != nil {
		return fieldShortcut(match[1], false) // json() spells a decimal anew
	}
	if match := metaOrElse.FindStringSubmatch(expression); match != nil {
		return metadataShortcut(match[1]+match[2], match[3])
	}
	return nil
}

func fieldShortcut(path string, keepsSpelling bool) shortcut {
	return func(msg *service.Message) (string, bool) {
		body, _ := msg.AsBytes()
		if body = rawjson.Trim(body); len(body) < 2 || body[0] != '{' || body[len(body)-1] != '}' {
			return "", false
		}
		switch value := gjson.GetBytes(body, path); value.Type {
		case gjson.String:
			// The two decoders mend broken characters differently.
			return value.Str, !strings.Contains(value.Raw, `\u`) && utf8.ValidString(value.Str)
		case gjson.Number:
			// Bloblang's json() would round an integer past 64 bits, and so give two documents one id.
			return value.Raw, keepsSpelling || value.Raw != "-0" && !strings.ContainsAny(value.Raw, ".eE")
		case gjson.True, gjson.False:
			return value.Raw, true
		default:
			return "", false
		}
	}
}

// metadataShortcut gives the text in quotedDefault, if any, for a missing key.
func metadataShortcut(key, quotedDefault string) shortcut {
	return func(msg *service.Message) (string, bool) {
		value, found := msg.MetaGetMut(key)
		if !found {
			return strings.Trim(quotedDefault, `"`), quotedDefault != ""
		}
		text, ok := value.(string)
		return text, ok && text != ""
	}
}
