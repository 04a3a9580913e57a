package verify

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/tidwall/pretty"

	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rebuilt"
)

// versus says how to compare the documents of indices that are paired with each other.
type versus struct {
	// forms are the ways in which the source's and the target's indices keep documents.
	// Nil is as bytes. The first is that of the newest index.
	forms [2][]*rebuilt.Form
	// series is not nil if either side has a time series index.
	series *rebuilt.Dimensions
	// sieves are by the source's form, and then by the target's.
	sieves [][]rebuilt.Sieve
	// formOf is the position of each index's form.
	formOf [2]map[string]int64
}

func newVersus() *versus { return &versus{formOf: [2]map[string]int64{{}, {}}} }

// asBytes is for indices of which nothing is known.
var asBytes = &versus{sieves: [][]rebuilt.Sieve{{nil}}}

func (c *Comparison) pairedAs(index string) string {
	if !c.ByName {
		return ""
	}
	return cluster.StreamOrIndex(index)
}

func (c *Comparison) matchIndices() {
	c.versus, c.origins = map[string]*versus{}, map[string]bool{}
	for at, indices := range c.indices {
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(indices))) {
			if place(at) == inSource {
				c.origins[c.originOf(name)] = true
			}
			v := c.versus[c.pairedAs(name)]
			if v == nil {
				v = newVersus()
				c.versus[c.pairedAs(name)] = v
			}
			v.add(place(at), name, indices[name])
		}
	}
	for _, v := range c.versus {
		for at, forms := range v.forms {
			if forms == nil {
				v.forms[at] = []*rebuilt.Form{nil}
			}
		}
		v.sieves = make([][]rebuilt.Sieve, len(v.forms[inSource]))
		for i, source := range v.forms[inSource] {
			for _, target := range v.forms[inTarget] {
				v.sieves[i] = append(v.sieves[i], rebuilt.Between(source, target))
			}
		}
	}
}

// add lets indices share a form where they can, as each form costs a pass over every document of the other side.
func (v *versus) add(at place, name string, index rebuilt.Index) {
	v.series = v.series.With(index.Dimensions)
	for i, form := range v.forms[at] {
		if joint, ok := rebuilt.Join(form, index.Form); ok {
			v.forms[at][i], v.formOf[at][name] = joint, int64(i)
			return
		}
	}
	v.formOf[at][name] = int64(len(v.forms[at]))
	v.forms[at] = append(v.forms[at], index.Form)
}

// versusOf also gives the position of the index's form.
func (c *Comparison) versusOf(index string, at place) (*versus, int64) {
	v := c.versus[c.pairedAs(index)]
	if v == nil {
		return asBytes, 0
	}
	forms := v.formOf[min(at, inTarget)]
	form, known := forms[index]
	if !known { // a manifest describes a stream, and not its indices
		form = forms[cluster.StreamOrIndex(index)]
	}
	return v, form
}

// printer makes the prints of documents. A print is a digest, followed by any vectors that no digest can stand for.
type printer struct {
	seed         maphash.Seed
	text, prints []byte
}

// fill gives doc prints that last until the next call.
func (p *printer) fill(doc *document, v *versus) {
	p.prints = p.prints[:0]
	if doc.place == inSource {
		for _, sieve := range v.sieves[doc.form] {
			p.add(sieve, doc.body)
		}
	} else {
		for _, sieves := range v.sieves {
			p.add(sieves[doc.form], doc.body)
		}
	}
	doc.prints = p.prints
}

func (p *printer) add(sieve rebuilt.Sieve, body []byte) {
	kept := sieve.Keep(body)
	if len(sieve) == 0 {
		p.text = pretty.UglyInPlace(append(p.text[:0], body...))
		kept.Text = p.text
	}
	p.prints = binary.AppendUvarint(p.prints, uint64(digestBytes+len(kept.Drifting)))
	p.prints = append(binary.LittleEndian.AppendUint64(p.prints, maphash.Bytes(p.seed, kept.Text)), kept.Drifting...)
}

const digestBytes = 8

func samePrint(a, b []byte) bool {
	return bytes.Equal(a[:digestBytes], b[:digestBytes]) && rebuilt.Vectors(a[digestBytes:]).Near(b[digestBytes:])
}
