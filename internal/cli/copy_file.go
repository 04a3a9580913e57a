package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/format"
	"github.com/esferry/esferry/internal/migrate"
)

func (p copyPlan) format() format.Format {
	return format.Format(strings.ToLower(p.flags.String("format")))
}

func (p copyPlan) fileInput() section {
	fields := section{"paths": []string{p.source.text}}
	if p.target.kind != fileEndpoint {
		with(fields, "format", p.format())
	}
	with(fields, "batch_size", p.pacedBatch())
	p.addCheckpoint(fields)
	return section{"document_file": fields}
}

// pacedBatch is a second's worth of documents, where --rate makes the usual batch of a file
// take longer than that, and otherwise zero. The checkpoint and the progress move by whole batches.
func (p copyPlan) pacedBatch() uint {
	if rate := p.flags.Uint("rate"); p.source.kind == fileEndpoint && rate < format.BatchRecords {
		return rate
	}
	return 0
}

// addBatching sizes the batches of an output that writes to a server.
func (p copyPlan) addBatching(output section) {
	usual := adapter.DefaultBatching()
	size := p.flags.Uint("batch-size")
	if paced := p.pacedBatch(); paced > 0 {
		size = min(paced, cmp.Or(size, uint(usual.Count)))
	}
	if size > 0 {
		output["batching"] = section{"count": size, "byte_size": usual.ByteSize}
	}
}

func (p copyPlan) fileOutput() section {
	mode := "replace"
	// A file that appears only when the source ends would never appear, or leave nothing to go on with.
	if p.flags.Bool("follow") || p.flags.String("checkpoint") != "" {
		mode = "create"
	}
	output := section{"document_file": section{"path": p.target.text, "format": p.writeFormat(), "mode": mode}}
	if p.source.kind == eventsEndpoint { // without their ids, events would be doubled by a load
		output["processors"] = []section{{"mapping": fmt.Sprintf("meta %s = %q", adapter.MetaColumns, adapter.MetaID)}}
	}
	return output
}

// readFormat is the source file's. Between two files, --format is the target's.
func (p copyPlan) readFormat() format.Format {
	if p.target.kind == fileEndpoint {
		return format.Auto
	}
	return cmp.Or(p.format(), format.Auto)
}

// holdsPlainDocuments reports whether the source's files hold documents, and no metadata with them.
func (p copyPlan) holdsPlainDocuments() bool {
	if len(p.files.RegularFiles()) == 0 {
		return false
	}
	if as, _ := p.files.Detect(); as != format.JSON && as != format.NDJSON {
		return false
	}
	reader, err := format.NewReader([]string{p.source.text}, p.readFormat())
	if err != nil {
		return false // the input reports it
	}
	defer reader.Close()
	first, _ := reader.Next()
	return len(first.Records) > 0 && first.Records[0].Index == ""
}

func (p copyPlan) writeFormat() format.Format {
	return cmp.Or(p.format(), format.ForName(p.target.text, p.usualFormat()))
}

// usualFormat keeps ids where the source has them.
func (p copyPlan) usualFormat() format.Format {
	switch {
	case p.source.kind == indexEndpoint && !p.flags.Bool("include-metadata"):
		return format.Dump
	case p.sourceFormat == format.Dump, p.sourceFormat == format.Bulk, p.sourceFormat == format.Rejects:
		return p.sourceFormat
	}
	return format.NDJSON
}

// writesManifest reports whether the target is a dump that comes to an end.
func (p copyPlan) writesManifest() bool {
	return p.target.kind == fileEndpoint && p.target.text != format.Stdio && p.writeFormat() == format.Dump && !p.flags.Bool("follow")
}

// writeManifest is for a copy that has succeeded. A dump of files has nothing to tell unless they had.
func (p copyPlan) writeManifest(ctx context.Context, documents int64) error {
	if !p.writesManifest() || p.catalog.Flavor == "" {
		return nil
	}
	return migrate.WriteManifest(ctx, p.target.text, documents, p.catalog)
}

// showsProgress is false where a bar would be drawn through the documents.
func (p copyPlan) showsProgress() bool {
	return p.target.text != format.Stdio || !term.IsTerminal(int(os.Stdout.Fd()))
}
