package adapter

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/esferry/esferry/internal/rawjson"
)

// Fields reads a component's config and keeps the first error, so that a
// constructor checks once. A field that is absent gives the zero value.
// It validates too, since `--chilled` skips the linter.
type Fields struct {
	conf *service.ParsedConfig
	err  error
}

// ReadFields starts reading conf.
func ReadFields(conf *service.ParsedConfig) *Fields { return &Fields{conf: conf} }

// Err is the first error met, which names its field.
func (f *Fields) Err() error { return f.err }

func (f *Fields) note(path []string, err error) {
	if err != nil && f.err == nil {
		f.err = fmt.Errorf("%s: %w", strings.Join(path, "."), err)
	}
}

func read[T any](f *Fields, get func(...string) (T, error), path []string) (value T) {
	if f.conf.Contains(path...) {
		var err error
		value, err = get(path...)
		f.note(path, err)
	}
	return value
}

// String reads a string.
func (f *Fields) String(path ...string) string { return read(f, f.conf.FieldString, path) }

// Strings reads a list of strings.
func (f *Fields) Strings(path ...string) []string { return read(f, f.conf.FieldStringList, path) }

// StringMap reads a map of strings.
func (f *Fields) StringMap(path ...string) map[string]string {
	return read(f, f.conf.FieldStringMap, path)
}

// Bool reads a boolean.
func (f *Fields) Bool(path ...string) bool { return read(f, f.conf.FieldBool, path) }

// Duration reads a duration as Go writes it, or whole days as the server does.
func (f *Fields) Duration(path ...string) time.Duration {
	if !f.conf.Contains(path...) {
		return 0
	}
	text := f.String(path...)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour
		}
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		f.note(path, fmt.Errorf("%q is not a duration such as 30s, 5m, 24h or 7d", text))
	}
	return duration
}

// Count reads an integer that must not be negative.
func (f *Fields) Count(path ...string) int {
	count := read(f, f.conf.FieldInt, path)
	if count < 0 {
		f.note(path, fmt.Errorf("must not be negative, but is %d", count))
	}
	return count
}

// Size reads a string such as 5MB or 512KiB as a number of bytes.
func (f *Fields) Size(path ...string) int {
	size, err := humanize.ParseBytes(f.String(path...))
	if err != nil || size == 0 {
		f.note(path, fmt.Errorf("%q is not a size such as 5MB", f.String(path...)))
	}
	return int(size)
}

// OneOf reads a top-level string that must be among the choices, in any letter case.
func (f *Fields) OneOf(name string, choices ...string) string {
	choice := strings.ToLower(f.String(name))
	if !slices.Contains(choices, choice) {
		f.note([]string{name}, fmt.Errorf("%q is not one of %s", choice, strings.Join(choices, ", ")))
	}
	return choice
}

// Name is Text for what addresses a document, and so must be a single value.
func (f *Fields) Name(path ...string) *Text {
	text := f.Text(path...)
	if text != nil {
		text.isName = true
	}
	return text
}

// Text reads an interpolated string.
func (f *Fields) Text(path ...string) *Text {
	text, err := fieldText(f.conf, path...)
	if err != nil && f.err == nil {
		f.err = err
	}
	return text
}

// TLS reads the block `tls`. Benthos takes any text for authorities, and then trusts nobody.
func (f *Fields) TLS() *tls.Config {
	conf := read(f, f.conf.FieldTLS, []string{"tls"})
	if conf != nil && !conf.InsecureSkipVerify && conf.RootCAs.Equal(x509.NewCertPool()) {
		f.note([]string{"tls"}, fmt.Errorf("%s holds no certificate in PEM form", cmp.Or(f.String("tls", "root_cas_file"), "root_cas")))
	}
	return conf
}

// JSON reads a field of any type, written in YAML or as a string of JSON. It
// is nil if the field is absent or empty.
func (f *Fields) JSON(path ...string) json.RawMessage {
	var text []byte
	switch value := read(f, f.conf.FieldAny, path).(type) {
	case nil:
		return nil
	case string:
		if text = rawjson.Trim([]byte(value)); len(text) == 0 {
			return nil
		}
		f.note(path, rawjson.Check(text))
	default:
		var err error
		text, err = json.Marshal(value)
		f.note(path, err)
		if holdsTimestamp(value) {
			f.note(path, errors.New("put dates in quotes: YAML has made one a timestamp, which to the server may mean something else"))
		}
	}
	return text
}

func holdsTimestamp(value any) bool {
	switch value := value.(type) {
	case time.Time:
		return true
	case []any:
		return slices.ContainsFunc(value, holdsTimestamp)
	case map[string]any:
		return holdsTimestamp(slices.Collect(maps.Values(value)))
	}
	return false
}
