package cluster

import "regexp"

var conflictingID = regexp.MustCompile(`\[([^\]]+)\](?s:\[.*\])?: version conflict`)

// ConflictingID is the id of the document that a write has met, for a write that left its id to the server.
func ConflictingID(err error) string {
	if match := conflictingID.FindStringSubmatch(reason(err)); match != nil {
		return match[1]
	}
	return ""
}
