package cli

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/esferry/esferry/internal/format"
)

func (p copyPlan) format() format.Format {
	return format.Format(strings.ToLower(p.flags.String("format")))
}

func (p copyPlan) fileInput() section {
	fields := section{"paths": []string{p.source.text}}
	if p.target.kind != fileEndpoint {
		with(fields, "format", p.format())
	}
	return section{"document_file": fields}
}

func (p copyPlan) fileOutput() (section, error) {
	if p.target.text == p.flags.String("rejects") {
		return nil, errors.New("--rejects must not name the target")
	}
	chosen := p.format()
	if chosen == "" {
		chosen = format.ForName(p.target.text, p.usualFormat())
	}
	mode := "replace"
	if p.flags.Bool("follow") { // a file that appears only when the source ends would never appear
		mode = "create"
	}
	return section{"document_file": section{"path": p.target.text, "format": chosen, "mode": mode}}, nil
}

// usualFormat keeps ids where the source has them.
func (p copyPlan) usualFormat() format.Format {
	if p.source.kind == indexEndpoint && !p.flags.Bool("include-metadata") {
		return format.Dump
	}
	return format.NDJSON
}

// showsProgress is false where a bar would be drawn through the documents.
func (p copyPlan) showsProgress() bool {
	return p.target.text != format.Stdio || !term.IsTerminal(int(os.Stdout.Fd()))
}
