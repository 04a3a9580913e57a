package documentfile

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/format"
)

// position is what the input's checkpoint stores. Files is only ever appended
// to, so a copy of a position never changes.
type position struct {
	Files []format.Bookmark `json:"files,omitempty"`
	Last  format.Bookmark   `json:"last"`
}

// resume opens the checkpoint, and moves the reader to it.
func (s *fileSource) resume(ctx context.Context) (err error) {
	if err := s.reader.CheckResumable(); err != nil {
		return err
	}
	paths := make([]string, len(s.paths))
	for i, path := range s.paths {
		if paths[i], err = filepath.Abs(path); err != nil {
			return err
		}
	}
	identity := map[string]string{"input": componentName, fieldPaths: strings.Join(paths, ", "), fieldFormat: string(s.format)}
	if s.saved, err = adapter.OpenCheckpoint[position](ctx, s.place, identity); err != nil {
		return err
	}
	seed, err := s.saved.Seed(ctx)
	if err != nil {
		return err
	}
	var bookmarks []format.Bookmark
	if stored, found := s.saved.Start(); found {
		bookmarks = slices.Concat(stored.Files, []format.Bookmark{stored.Last})
	}
	var lost int
	if s.position.Files, lost, err = s.reader.Resume(seed, bookmarks); lost > 0 {
		s.res.Logger().Warnf("Of the files that an earlier run had begun and not finished, %d can no longer be found", lost)
	}
	return err
}

func (s *fileSource) moveTo(bookmark format.Bookmark) {
	if last := s.position.Last; last != (format.Bookmark{}) && !last.SameFile(bookmark) {
		s.position.Files = append(s.position.Files, last)
	}
	s.position.Last = bookmark
	s.saved.MoveFrozen(s.position)
}
