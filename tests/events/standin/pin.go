package standin

import (
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Pin gives the records so far times and ids that depend on their places alone,
// so that the same appends make the very log that a stored checkpoint knows.
func (db *DB) Pin() {
	db.change(func() {
		for i, record := range db.records {
			record.Created = time.Date(2026, 1, 1, 0, 0, i, 0, time.UTC)
			record.ID = uuid.NewSHA1(uuid.Nil, fmt.Append(nil, i))
		}
	})
}
