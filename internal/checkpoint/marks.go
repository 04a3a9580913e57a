package checkpoint

import (
	"context"
	"encoding/json"
	"maps"
)

// Marks say, by an output's name, what it held when the position was reached,
// so that it can go back to that. The form of a mark is its output's own.
//
// While a checkpoint has marks, a position is saved only once Agree has paired it with them.
type Marks map[string]json.RawMessage

// Earlier is what earlier runs have left in a checkpoint for the outputs.
type Earlier struct {
	Ran   bool // the checkpoint exists
	Moved bool // it has a position
	Marks Marks
	// Outputs is empty unless it has a position.
	Outputs Outputs
}

func (r *record) earlier() Earlier {
	earlier := Earlier{Ran: true, Moved: r.Position != nil, Marks: r.Marks}
	if earlier.Moved {
		earlier.Outputs = r.Outputs
	}
	return earlier
}

// Peek returns what Earlier would, without opening the checkpoint.
func Peek(ctx context.Context, store Store) (Earlier, error) {
	stored, err := loadRecord(ctx, store)
	if stored == nil {
		return Earlier{}, err
	}
	return stored.earlier(), nil
}

// Earlier returns what was stored when the checkpoint was opened.
func (c *Checkpoint[P]) Earlier() Earlier { return c.earlier }

// Agree pairs the last position with marks. The outputs must hold everything
// up to that position, and nothing beyond it.
func (c *Checkpoint[P]) Agree(marks Marks) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.position, c.current.marks = c.latest, maps.Clone(marks)
	c.saveSoon()
}

// Amend replaces one mark, or with nil removes it. The position stays as it was agreed.
func (c *Checkpoint[P]) Amend(name string, mark json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	marks := Marks{}
	maps.Copy(marks, c.current.marks)
	if marks[name] = mark; mark == nil {
		delete(marks, name)
	}
	c.current.marks = marks
	c.saveSoon()
}
