package cli

import "github.com/esferry/esferry/internal/format"

func (p copyPlan) checkCheckpoint() error {
	if p.flags.String("checkpoint") == "" || p.source.kind != fileEndpoint {
		return nil
	}
	// The input would say so too, but only after the target has been created.
	reader, err := format.NewReader([]string{p.source.text}, format.Auto)
	if err != nil {
		return err
	}
	return reader.CheckResumable()
}

// addCheckpoint gives an input its checkpoint. A file needs no name there, as it keeps a mark of its own.
func (p copyPlan) addCheckpoint(input section) {
	path := p.flags.String("checkpoint")
	if path == "" {
		return
	}
	checkpoint := section{"file": path}
	switch {
	case p.migration != nil:
		with(checkpoint, "target", p.migration.CheckedIdentity())
	case p.target.kind == fileEndpoint && format.IsStream(p.target.text):
		checkpoint["target"] = "a pipe"
	}
	input["checkpoint"] = checkpoint
}
