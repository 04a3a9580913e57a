package eventlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/dlclark/regexp2/v2"
)

// All is the name of the whole log.
const All = "$all"

// linkType is the type of a record that points at an event of another stream.
const linkType = "$>"

// Source says which events are read.
type Source struct {
	Stream       string
	Types        Match
	Streams      Match
	ResolveLinks bool
	SystemEvents bool
}

// Match picks names by prefixes or by a regular expression. The zero value
// picks all.
type Match struct {
	prefixes []string
	regex    *regexp2.Regexp
}

// NewMatch takes prefixes, or an expression in .NET's syntax, as the server does.
func NewMatch(prefixes []string, regex string) (Match, error) {
	if regex == "" {
		return Match{prefixes: slices.Sorted(slices.Values(prefixes))}, nil
	}
	if len(prefixes) > 0 {
		return Match{}, errors.New("give prefixes or a regular expression, not both")
	}
	compiled, err := regexp2.Compile(regex)
	if err != nil {
		return Match{}, fmt.Errorf("bad regular expression: %w", err)
	}
	return Match{regex: compiled}, nil
}

func (m Match) picksAll() bool { return m.regex == nil && len(m.prefixes) == 0 }

func (m Match) picks(name string) bool {
	if m.regex != nil {
		matched, _ := m.regex.MatchString(name) // fails only on a timeout, and none is set
		return matched
	}
	return m.picksAll() || slices.ContainsFunc(m.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (m Match) String() string {
	if m.regex != nil {
		return "regex " + m.regex.String()
	}
	if m.picksAll() {
		return ""
	}
	list, _ := json.Marshal(m.prefixes)
	return "prefixes " + string(list)
}

func (m Match) onServer(kind esdb.FilterType) *esdb.SubscriptionFilter {
	if m.regex != nil {
		return &esdb.SubscriptionFilter{Type: kind, Regex: m.regex.String()}
	}
	return &esdb.SubscriptionFilter{Type: kind, Prefixes: m.prefixes}
}

// Identity returns the settings that a stored position is good for. Hosts are
// not among them: they change while the log stays, and the other way round.
func (s Source) Identity() map[string]string {
	return map[string]string{
		"input":         "eventstore",
		"stream":        s.Stream,
		"type filter":   s.Types.String(),
		"stream filter": s.Streams.String(),
		"resolve_links": strconv.FormatBool(s.ResolveLinks),
		"system_events": strconv.FormatBool(s.SystemEvents),
	}
}

// serverFilter is the one filter that the server takes for $all. It only
// spares the network: wanted decides.
func (s Source) serverFilter() *esdb.SubscriptionFilter {
	switch {
	case !s.Streams.picksAll():
		return s.Streams.onServer(esdb.StreamFilterType)
	case !s.Types.picksAll():
		return s.Types.onServer(esdb.EventFilterType)
	case !s.SystemEvents:
		return esdb.ExcludeSystemEventsFilter()
	}
	return nil
}

// wanted reports whether a record is delivered. It gives the same answer
// whether or not the record came through the server's filter.
func (s Source) wanted(record *esdb.ResolvedEvent) bool {
	event := record.Event
	if event == nil { // a link whose target was deleted
		return false
	}
	if s.Stream != All {
		// Whoever names a stream of links and leaves them unresolved wants the links.
		system := isSystem(event.EventType) && event.EventType != linkType
		return (s.SystemEvents || !system) && s.Types.picks(event.EventType) && s.Streams.picks(event.StreamID)
	}
	if !s.SystemEvents && (isSystem(event.EventType) || isSystem(event.StreamID)) {
		return false
	}
	// The server's filter sees a link, not its target.
	original := record.OriginalEvent()
	if !s.Streams.picksAll() {
		return s.Streams.picks(original.StreamID) && s.Types.picks(event.EventType)
	}
	if !s.Types.picksAll() {
		return s.Types.picks(original.EventType)
	}
	return s.SystemEvents || record.Link == nil
}

func isSystem(name string) bool { return strings.HasPrefix(name, "$") }
