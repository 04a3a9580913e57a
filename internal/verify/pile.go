package verify

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"

	"github.com/esferry/esferry/internal/disk"
)

const (
	pileBytes = 16 << 20
	fanOut    = 64
	// maxDepth ends the splitting of a part that is all one key, which no hash divides.
	maxDepth = 5
)

// pile holds any number of entries in bounded memory. Past its limit it deals
// them into temporary files by key, so that each file can be compared alone.
type pile struct {
	limit, depth int
	seed         maphash.Seed
	memory       []byte // entries, each after its length
	files        []*disk.Scratch
}

func newPile(limit, depth int) *pile {
	return &pile{limit: limit, depth: depth, seed: maphash.MakeSeed()}
}

func (p *pile) add(encoded []byte) error {
	p.memory = appendBytes(p.memory, encoded)
	if len(p.memory) > p.limit && p.depth < maxDepth {
		return p.spill()
	}
	return nil
}

func (p *pile) spill() error {
	for len(p.files) < fanOut {
		file, err := disk.NewScratch("")
		if err != nil {
			return fmt.Errorf("a comparison this large needs temporary files: %w", err)
		}
		p.files = append(p.files, file)
	}
	writers := make([]*bufio.Writer, fanOut)
	for i, file := range p.files {
		writers[i] = bufio.NewWriterSize(file, 32<<10)
	}
	for rest := p.memory; len(rest) > 0; {
		encoded, after := cutBytes(rest)
		_, _ = writers[maphash.Bytes(p.seed, encodedKey(encoded))%fanOut].Write(rest[:len(rest)-len(after)]) // Flush reports it
		rest = after
	}
	p.memory = p.memory[:0]
	var err error
	for _, writer := range writers {
		err = errors.Join(err, writer.Flush())
	}
	return err
}

// eachPart calls visit with entries in the order in which they were added.
// All those with one key come in one call. It may be called more than once.
func (p *pile) eachPart(visit func(entries []byte) error) error {
	if p.files == nil {
		return visit(p.memory)
	}
	if err := p.spill(); err != nil {
		return err
	}
	p.memory = nil
	for _, file := range p.files {
		if err := p.eachPartOf(file, visit); err != nil {
			return err
		}
	}
	return nil
}

func (p *pile) eachPartOf(file *disk.Scratch, visit func([]byte) error) error {
	part := newPile(p.limit, p.depth+1)
	defer part.close()
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var encoded []byte
	for reader := bufio.NewReaderSize(file, 64<<10); ; {
		length, err := binary.ReadUvarint(reader)
		if errors.Is(err, io.EOF) {
			return part.eachPart(visit)
		} else if err != nil {
			return err
		}
		encoded = append(encoded[:0], make([]byte, length)...)
		if _, err := io.ReadFull(reader, encoded); err != nil {
			return err
		}
		if err := part.add(encoded); err != nil {
			return err
		}
	}
}

func (p *pile) close() {
	for _, file := range p.files {
		file.Discard()
	}
}
